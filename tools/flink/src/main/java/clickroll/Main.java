package clickroll;

import java.util.Arrays;
import java.util.List;
import org.apache.flink.util.ExceptionUtils;

/** Clicks in, totals out: from a topic as they come, or from an archive. */
public final class Main {
  private static final String USAGE =
      """
      stream: counts a topic of clicks into a topic of totals.
        --archive URI             where every click is kept, by the hour
        --checkpoints URI         unless the cluster's config names a place
        --brokers HOSTS           default: the config's kafka.brokers
        --clicks-topic NAME       default: clicks. NAME-late and NAME-unreadable must exist too.
        --totals-topic NAME       default: the config's kafka.topic
        --kafka-properties FILE   for the Java client, such as its TLS settings
        --idle-seconds N          a partition this quiet holds no window open (default 30)
        --moved AD,...            ads that have been moved to another owner; totals name none
        --deleted-clicks skip     resume past clicks that the topic has deleted (default: stop)

      batch FILE...: recounts JSON Lines, as 'clickroll rollup' does.
        --output URI              gets totals/, and skipped/ for lines that can't be read
        --from TIME --to TIME     count only this range; a date in --to is included
        --verdicts URI            a file or a folder of the ids of clicks found to be invalid: on
                                  each line an id, or an id, a tab and a reason. It may be repeated,
                                  and the config's rules.verdicts always applies.

      Both:
        --config FILE             the server's config, for its columns, fields, events and rules
        -DKEY=VALUE               a Flink setting, such as -Dparallelism.default=4
      """;

  private Main() {}

  public static void main(String[] args) throws Exception {
    Thread.currentThread().setUncaughtExceptionHandler(Main::exitAfter);
    String mode = args.length > 0 ? args[0] : "";
    List<String> rest = Arrays.stream(args).skip(1).toList();
    try {
      switch (mode) {
        case "stream" -> StreamJob.run(new Flags(rest));
        case "batch" -> System.exit(BatchJob.run(new Flags(rest)));
        case "--help" -> System.out.print(USAGE);
        default -> throw new Unusable("say stream or batch; try --help");
      }
    } catch (Unusable wrong) {
      System.err.println("clickroll-flink: " + wrong.getMessage());
      System.exit(2);
    }
  }

  /**
   * Ends a local cluster, whose threads can outlive a failed job. On a real cluster Flink catches
   * the failure first, and reports it itself.
   */
  private static void exitAfter(Thread thread, Throwable failure) {
    ExceptionUtils.findSerializedThrowable(failure, Unusable.class, thread.getContextClassLoader())
        .ifPresentOrElse(
            cause -> System.err.println("clickroll-flink: " + cause.getMessage()),
            failure::printStackTrace);
    System.exit(1);
  }
}
