package clickroll;

import java.time.Duration;
import java.util.Arrays;
import java.util.Set;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.java.functions.KeySelector;
import org.apache.flink.configuration.CheckpointingOptions;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.ExternalizedCheckpointRetention;
import org.apache.flink.configuration.PipelineOptions;
import org.apache.flink.configuration.StateBackendOptions;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.datastream.DataStreamUtils;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

/** A topic of clicks to a topic of totals. Operator ids are fixed, so that a savepoint restores. */
final class StreamJob {
  private StreamJob() {}

  static void run(Flags flags) throws Exception {
    Config config = Config.load(flags.take("--config", null));
    Topics topics = new Topics(flags, config);
    StreamExecutionEnvironment env = flags.environment();
    checkpoint(env, flags);
    var source =
        env.fromSource(
                topics.clicks(config), watermarks(flags), "clicks", TypeInformation.of(Click.class))
            .uid("clicks");
    source.sinkTo(Archive.at(flags.require("--archive", null))).name("archive").uid("archive");
    count(source, config, topics, Set.copyOf(Arrays.asList(flags.take("--moved", "").split(","))));
    if (!flags.words.isEmpty()) {
      throw new Unusable(flags.words.get(0) + " is not expected here");
    }
    flags.checkAllTaken();
    env.execute("clickroll");
  }

  private static void count(
      DataStream<Click> source, Config config, Topics topics, Set<String> moved) throws Unusable {
    var clicks = source.process(new Readable()).name("readable").uid("readable");
    var judged = clicks.map(new Judge(config, true)).name("rules").uid("rules");
    var parts =
        firstCopies(judged, config)
            .transform("parts", TypeInformation.of(Part.class), new Parts(config, true))
            .uid("parts");
    var totals =
        parts
            .keyBy(part -> part.ad)
            .process(new Totals(config, moved, true))
            .name("totals")
            .uid("totals");
    var nothing = totals.filter(total -> false).name("only watermarks").uid("only-watermarks");
    var marks =
        nothing
            .transform("watermarks", totals.getType(), new WatermarkRows())
            .forceNonParallel()
            .uid("watermarks");

    totals
        .union(marks)
        .transform("resend", totals.getType(), new Resend())
        .uid("resend")
        .sinkTo(topics.totals())
        .name("totals")
        .uid("totals-sink");
    parts.getSideOutput(Parts.LATE).sinkTo(topics.side("late")).name("late").uid("late-sink");
    clicks
        .getSideOutput(Readable.UNREADABLE)
        .sinkTo(topics.side("unreadable"))
        .name("unreadable")
        .uid("unreadable-sink");
  }

  /**
   * Drops repeats, and applies the rate rule to the rest. With the rule off, its operator stays, so
   * that a checkpoint which has its state still restores, but clicks aren't sent elsewhere.
   */
  private static DataStream<Click> firstCopies(DataStream<Click> clicks, Config config) {
    Events events = config.events();
    KeySelector<Click, String> identity = events::identity;
    var firsts = clicks.keyBy(identity).process(new FirstCopies()).name("first").uid("first");
    Long perMinute = config.rules().perMinute();
    var keyed =
        perMinute == null
            ? DataStreamUtils.reinterpretAsKeyedStream(firsts, identity, Types.STRING)
            : firsts.keyBy(Click::rateKey);
    return keyed.process(new RateByArrival(perMinute)).name("rate").uid("rate");
  }

  private static WatermarkStrategy<Click> watermarks(Flags flags) throws Unusable {
    String idle = flags.take("--idle-seconds", "30");
    if (!idle.matches("[1-9]\\d{0,5}")) {
      throw new Unusable("--idle-seconds " + idle + " is not a whole number from 1 up");
    }
    return WatermarkStrategy.<Click>forGenerator(context -> new ClickWatermarks())
        .withTimestampAssigner((click, time) -> 1000 * click.seconds)
        .withIdleness(Duration.ofSeconds(Long.parseLong(idle)));
  }

  private static void checkpoint(StreamExecutionEnvironment env, Flags flags) throws Unusable {
    Configuration ours = new Configuration();
    String usual = env.getConfiguration().get(CheckpointingOptions.CHECKPOINTS_DIRECTORY);
    ours.set(CheckpointingOptions.CHECKPOINTS_DIRECTORY, flags.require("--checkpoints", usual));
    ours.set(StateBackendOptions.STATE_BACKEND, "rocksdb");
    ours.set(
        CheckpointingOptions.EXTERNALIZED_CHECKPOINT_RETENTION,
        ExternalizedCheckpointRetention.RETAIN_ON_CANCELLATION);
    suggest(env, ours, CheckpointingOptions.CHECKPOINTING_INTERVAL, Duration.ofSeconds(10));
    suggest(env, ours, CheckpointingOptions.INCREMENTAL_CHECKPOINTS, true);
    suggest(env, ours, PipelineOptions.AUTO_WATERMARK_INTERVAL, Duration.ofSeconds(1));
    env.configure(ours);
  }

  private static <T> void suggest(
      StreamExecutionEnvironment env, Configuration ours, ConfigOption<T> option, T value) {
    ours.set(option, env.getConfiguration().getOptional(option).orElse(value));
  }
}
