package clickroll;

import com.fasterxml.jackson.core.JsonToken;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.connector.file.src.compression.StandardDeCompressors;
import org.apache.flink.core.fs.Path;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.util.Collector;

/** Finds and reads the files of verdicts. */
final class Verdicts {
  private static final int LINE_BITS = 40;
  private static final Comparator<Path> BY_NAME =
      Comparator.comparing(
          path -> path.getName().getBytes(StandardCharsets.UTF_8), Arrays::compareUnsigned);

  private Verdicts() {}

  /** The config's files, and then those of the flags. A directory stands for those under it. */
  static List<Path> find(Flags flags, Config config) throws IOException, Unusable {
    List<Path> files = new ArrayList<>();
    if (config.rules().verdicts() != null) {
      addNamed("rules.verdicts", config.rules().verdicts(), files);
    }
    for (String uri : flags.takeAll("--verdicts")) {
      addNamed("--verdicts", uri, files);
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
    for (Path entry : Arrays.stream(entries).map(one -> one.getPath()).sorted(BY_NAME).toList()) {
      if (!entry.getName().startsWith(".") && !entry.getName().startsWith("_")) {
        add(entry, files);
      }
    }
  }

  /** Flink's own source of lines doesn't say where each came from, which decides the reason. */
  static DataStream<Verdict> read(StreamExecutionEnvironment env, List<Path> files) {
    return env.fromSequence(0, files.size()) // one too many, since a sequence can't be empty
        .filter(number -> number < files.size())
        .flatMap(
            (Long number, Collector<Verdict> out) ->
                readFile(files.get(number.intValue()), number << LINE_BITS, out),
            TypeInformation.of(Verdict.class))
        .name("verdicts");
  }

  private static void readFile(Path file, long firstRank, Collector<Verdict> out)
      throws IOException, Unusable {
    var inflater = StandardDeCompressors.getDecompressorForFileName(file.getName());
    long number = 0;
    try (InputStream stored = file.getFileSystem().open(file);
        InputStream plain = inflater == null ? stored : inflater.create(stored);
        var lines = new BufferedReader(new InputStreamReader(plain, StandardCharsets.UTF_8))) {
      for (String line = lines.readLine(); line != null; line = lines.readLine()) {
        number++;
        Verdict verdict = readLine(line);
        verdict.rank = firstRank + number;
        out.collect(verdict);
      }
    } catch (Unusable wrong) {
      throw new Unusable("verdicts: " + file + ": line " + number + ": " + wrong.getMessage());
    }
  }

  /** An id, or an id, a tab and a reason. A header needs no care: it is a verdict on no click. */
  private static Verdict readLine(String line) throws Unusable {
    String[] halves = Cell.trim(line.replace("\uFEFF", "")).split("\t", 2);
    String id = Cell.trim(halves[0]);
    if (id.matches("\".+\"")) {
      id = id.substring(1, id.length() - 1).replace("\"\"", "\"");
    } else if (id.matches("[{\\[].*|.*[,;].*")) {
      throw new Unusable(id + " is not one click id");
    }
    String reason = halves.length == 1 ? "" : Cell.trim(halves[1]).replaceFirst("^\"(.*)\"$", "$1");
    Verdict verdict = new Verdict();
    verdict.id = new Cell(JsonToken.VALUE_STRING, id).asId();
    verdict.reason = reason.isEmpty() ? "review" : reason;
    if (!Cell.isReason(verdict.reason)) {
      throw new Unusable(id + " has a reason that is over 128 bytes, or holds a further tab");
    }
    return verdict;
  }
}
