package clickroll;

import com.fasterxml.jackson.core.JsonToken;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.connector.file.src.FileSource;
import org.apache.flink.connector.file.src.enumerate.NonSplittingRecursiveEnumerator;
import org.apache.flink.connector.file.src.reader.TextLineInputFormat;
import org.apache.flink.core.fs.Path;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.util.Collector;

/** The ids of clicks that reviews have found invalid. Each is read as a click with no ad. */
final class Verdicts {
  private Verdicts() {}

  /** The files that the flags and the config name. A directory stands for the files under it. */
  static List<Path> find(Flags flags, Config config) throws IOException, Unusable {
    List<Path> files = new ArrayList<>();
    for (String uri : flags.takeAll("--verdicts")) {
      addNamed("--verdicts", uri, files);
    }
    if (config.verdicts() != null) {
      addNamed("rules.verdicts", config.verdicts(), files);
    }
    return files;
  }

  private static void addNamed(String setting, String uri, List<Path> files)
      throws IOException, Unusable {
    if (uri.isEmpty() || !new Path(uri).getFileSystem().exists(new Path(uri))) {
      throw new Unusable(setting + " " + uri + " is missing");
    }
    add(new Path(uri), files);
  }

  private static void add(Path path, List<Path> files) throws IOException {
    if (!path.getFileSystem().getFileStatus(path).isDir()) {
      files.add(path);
      return;
    }
    var entries = path.getFileSystem().listStatus(path);
    if (entries == null) {
      throw new IOException("can't list the verdicts in " + path);
    }
    for (var entry : entries) {
      String name = entry.getPath().getName();
      if (!name.startsWith(".") && !name.startsWith("_")) {
        add(entry.getPath(), files);
      }
    }
  }

  /** Flink's usual filter would silently drop a file such as _fraud.txt, though a flag names it. */
  static DataStream<Click> read(StreamExecutionEnvironment env, List<Path> files) {
    var source =
        FileSource.forRecordStreamFormat(new TextLineInputFormat(), files.toArray(Path[]::new))
            .setFileEnumerator(() -> new NonSplittingRecursiveEnumerator(path -> true))
            .build();
    return env.fromSource(source, WatermarkStrategy.noWatermarks(), "verdicts")
        .flatMap(Verdicts::readLine, TypeInformation.of(Click.class));
  }

  /** An id, or an id, a tab and a reason. A header needs no care: it is a verdict on no click. */
  private static void readLine(String line, Collector<Click> out) throws Unusable {
    String id = line.replace("\uFEFF", "").strip().split("\t", 2)[0].strip();
    if (id.matches("\".+\"")) {
      id = id.substring(1, id.length() - 1).replace("\"\"", "\"");
    } else if (id.matches("[{\\[].*|.*[,;].*")) {
      throw new Unusable("verdicts: " + id + " is not one click id");
    }
    Click verdict = new Click();
    verdict.spread = new Cell(JsonToken.VALUE_STRING, id).asId();
    verdict.condemned = true;
    out.collect(verdict);
  }
}
