package clickroll;

import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.flink.api.common.JobExecutionResult;
import org.apache.flink.api.common.accumulators.LongCounter;
import org.apache.flink.api.common.functions.RuntimeContext;
import org.apache.flink.metrics.Counter;
import org.slf4j.LoggerFactory;

/**
 * Warns of what invalid clicks add to the measures whose config doesn't say whether they are money.
 * If one is, the advertiser would be billed for those clicks.
 */
final class InvalidAmounts {
  /** Shared by the subtasks in a process, so that its log names each measure once. */
  private static final Set<String> LOGGED = ConcurrentHashMap.newKeySet();

  private record Watched(int index, Measure measure, Counter clicks, LongCounter amount) {}

  private final List<Watched> watched = new ArrayList<>();
  private final boolean isLive;

  InvalidAmounts(Config config, RuntimeContext runtime, boolean isLive) {
    this.isLive = isLive;
    for (int m = 0; m < config.measures().size(); m++) {
      Measure measure = config.measures().get(m);
      if (measure.money() == Measure.Money.UNSTATED) {
        Counter clicks =
            runtime
                .getMetricGroup()
                .addGroup("measure", measure.name())
                .counter("invalidClicksAdded");
        watched.add(new Watched(m, measure, clicks, runtime.getLongCounter(accumulator(measure))));
      }
    }
  }

  /** Takes a click that is being counted, after de-duplication and verdicts. */
  void note(Click click) {
    if (!click.invalid) {
      return;
    }
    for (Watched one : watched) {
      long amount = click.measures[one.index()];
      if (amount > 0) {
        one.clicks().inc();
        one.amount().add(amount);
        if (isLive && LOGGED.add(one.measure().name())) {
          LoggerFactory.getLogger(InvalidAmounts.class)
              .warn(
                  "{}. The metric invalidClicksAdded counts such clicks from here on.",
                  warning(one.measure(), amount));
        }
      }
    }
  }

  /** Prints the warnings of a batch that has ended. */
  static void report(Config config, JobExecutionResult result) {
    for (Measure measure : config.measures()) {
      Long amount = result.getAccumulatorResult(accumulator(measure));
      if (amount != null && amount != 0) {
        System.err.println("warning: " + warning(measure, amount));
      }
    }
  }

  private static String accumulator(Measure measure) {
    return "added by invalid clicks to " + measure.name();
  }

  private static String warning(Measure measure, long amount) {
    return String.format(
        "invalid clicks added %s to %s; if it is billed, give it \"money\":true in the"
            + " config's measures, so that only valid clicks add to it; \"money\":false says that"
            + " this is meant",
        measure.write(amount), measure.name());
  }
}
