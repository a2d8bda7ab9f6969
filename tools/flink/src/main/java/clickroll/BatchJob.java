package clickroll;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.time.ZoneOffset;
import java.util.List;
import java.util.Set;
import org.apache.flink.api.common.RuntimeExecutionMode;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.functions.OpenContext;
import org.apache.flink.api.common.functions.RichFlatMapFunction;
import org.apache.flink.api.common.serialization.SimpleStringEncoder;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.connector.file.sink.FileSink;
import org.apache.flink.connector.file.src.FileSource;
import org.apache.flink.connector.file.src.reader.TextLineInputFormat;
import org.apache.flink.core.fs.Path;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.sink.filesystem.bucketassigners.BasePathBucketAssigner;
import org.apache.flink.util.Collector;

/** An archive to files of totals. It counts as the stream does, but by time and not by arrival. */
final class BatchJob {
  private static final int SKIPPED_LINES = 3; // the exit code, as clickroll has it

  private BatchJob() {}

  static int run(Flags flags) throws Exception {
    Config config = Config.load(flags.take("--config", null));
    Path output = emptyFolder(flags.require("--output", null));
    long from = edge(flags, "--from", 0);
    long to = edge(flags, "--to", Long.MAX_VALUE);
    List<Path> verdicts = Verdicts.find(flags, config);
    flags.checkAllTaken();

    StreamExecutionEnvironment env = flags.environment().setRuntimeMode(RuntimeExecutionMode.BATCH);
    var clicks = lines(env, flags.words).flatMap(new Lines(config)).process(new Readable());
    var earliest =
        clicks
            .map(new Judge(config, false))
            .connect(Verdicts.read(env, verdicts))
            .keyBy(click -> click.spread, verdict -> verdict.id, Types.STRING)
            .process(new EarliestCopies());
    Long perMinute = config.rules().perMinute();
    DataStream<Click> limited =
        perMinute == null
            ? earliest
            : earliest.keyBy(Click::rateKey).process(new RateByTime(perMinute, config.events()));
    limited
        .filter(click -> click.seconds >= from && click.seconds < to)
        .map(BatchJob::applyVerdict)
        .transform("parts", TypeInformation.of(Part.class), new Parts(config, false))
        .keyBy(part -> part.ad)
        .process(new Totals(config, Set.of(), false))
        .map(total -> total.f1)
        .sinkTo(files(output, "totals"));
    clicks
        .getSideOutput(Readable.UNREADABLE)
        .map(click -> click.fault + ": " + new String(click.raw, StandardCharsets.UTF_8))
        .sinkTo(files(output, "skipped"));

    var result = env.execute("clickroll recount");
    Reasons.report(result);
    InvalidAmounts.report(config, result);
    Doubts.report(result);
    long skipped = result.<Long>getAccumulatorResult(Readable.UNREADABLE.getId());
    if (skipped > 0) {
      System.err.println("skipped lines: " + skipped + "; see " + new Path(output, "skipped"));
    }
    return skipped > 0 ? SKIPPED_LINES : 0;
  }

  /** Files of an earlier recount would load as if they were this one's. */
  private static Path emptyFolder(String uri) throws IOException, Unusable {
    Path folder = new Path(uri);
    if (folder.getFileSystem().exists(new Path(folder, "totals"))) {
      throw new Unusable("--output " + uri + " holds totals already");
    }
    return folder;
  }

  private static long edge(Flags flags, String name, long usual) throws Unusable {
    String text = flags.take(name, null);
    if (text == null) {
      return usual;
    }
    boolean isDate = Times.isDate(text);
    try {
      long seconds =
          new Times(ZoneOffset.UTC, "").parse(isDate ? text + "T00:00" : text).getEpochSecond();
      return isDate && "--to".equals(name) ? seconds + 86_400 : seconds;
    } catch (Unusable wrong) {
      throw new Unusable(name + " " + text + " " + wrong.getMessage());
    }
  }

  private static DataStream<String> lines(StreamExecutionEnvironment env, List<String> uris)
      throws IOException, Unusable {
    Path[] paths = uris.stream().map(Path::new).toArray(Path[]::new);
    if (paths.length == 0) {
      throw new Unusable("name a file or a folder of clicks");
    }
    for (Path path : paths) {
      if (!path.getFileSystem().exists(path)) {
        throw new Unusable(path + " is missing");
      }
    }
    var source = FileSource.forRecordStreamFormat(new TextLineInputFormat(), paths).build();
    return env.fromSource(source, WatermarkStrategy.noWatermarks(), "files");
  }

  private static FileSink<String> files(Path output, String name) {
    return FileSink.forRowFormat(new Path(output, name), new SimpleStringEncoder<String>())
        .withBucketAssigner(new BasePathBucketAssigner<>())
        .build();
  }

  private static Click applyVerdict(Click click) {
    if (!click.verdict.isEmpty()) {
      click.condemn(click.verdict);
    }
    return click;
  }

  private static final class Lines extends RichFlatMapFunction<String, Click> {
    private static final long serialVersionUID = 1;
    private final Config config;
    private transient ClickReader reader;

    Lines(Config config) {
      this.config = config;
    }

    @Override
    public void open(OpenContext context) {
      reader = new ClickReader(config);
    }

    @Override
    public void flatMap(String line, Collector<Click> out) {
      reader.read(line.getBytes(StandardCharsets.UTF_8)).forEach(out::collect);
    }
  }
}
