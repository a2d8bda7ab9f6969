package clickroll;

import java.io.BufferedOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.time.Instant;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.Arrays;
import java.util.zip.GZIPOutputStream;
import org.apache.flink.api.common.serialization.BulkWriter;
import org.apache.flink.connector.file.sink.FileSink;
import org.apache.flink.core.fs.Path;
import org.apache.flink.core.io.SimpleVersionedSerializer;
import org.apache.flink.streaming.api.functions.sink.filesystem.BucketAssigner;
import org.apache.flink.streaming.api.functions.sink.filesystem.OutputFileConfig;
import org.apache.flink.streaming.api.functions.sink.filesystem.bucketassigners.SimpleVersionedStringSerializer;

/** Every click as it came, in gzipped JSON Lines under 2026-10-27/10, by its own time. */
final class Archive {
  private Archive() {}

  static FileSink<Click> at(String uri) {
    return FileSink.<Click>forBulkFormat(new Path(uri), Lines::new)
        .withBucketAssigner(new Hours())
        .withOutputFileConfig(new OutputFileConfig("clicks", ".jsonl.gz"))
        .build();
  }

  private static final class Hours implements BucketAssigner<Click, String> {
    private static final long serialVersionUID = 1;
    private static final long DAY_SECONDS = 86_400;
    private static final DateTimeFormatter HOUR =
        DateTimeFormatter.ofPattern("uuuu-MM-dd/HH").withZone(ZoneOffset.UTC);

    /**
     * An object that this job can't read goes with those that arrived beside it, so the recount
     * either counts it or reports it. Readers pass over a folder that starts with _.
     */
    @Override
    public String getBucketId(Click click, Context context) {
      boolean hasSoundTime = click.fault == null && click.seconds < click.written + DAY_SECONDS;
      String hour =
          HOUR.format(Instant.ofEpochSecond(hasSoundTime ? click.seconds : click.written));
      return click.isObject ? hour : "_unreadable/" + hour;
    }

    @Override
    public SimpleVersionedSerializer<String> getSerializer() {
      return SimpleVersionedStringSerializer.INSTANCE;
    }
  }

  /** Leaves the file open, since Flink closes that itself. */
  private static final class Gzip extends GZIPOutputStream {
    Gzip(OutputStream file) throws IOException {
      super(file, 8192);
    }

    @Override
    public void close() throws IOException {
      finish();
      def.end();
    }
  }

  private static final class Lines implements BulkWriter<Click> {
    private final OutputStream out;

    Lines(OutputStream file) throws IOException {
      out = new BufferedOutputStream(new Gzip(file));
    }

    /** In JSON, a line end can only be a space between tokens. */
    @Override
    public void addElement(Click click) throws IOException {
      byte[] line = Arrays.copyOf(click.raw, click.raw.length + 1);
      for (int i = 0; i < click.raw.length; i++) {
        if (line[i] == '\n' || line[i] == '\r') {
          line[i] = ' ';
        }
      }
      line[click.raw.length] = '\n';
      out.write(line);
    }

    @Override
    public void flush() throws IOException {
      out.flush();
    }

    @Override
    public void finish() throws IOException {
      out.close();
    }
  }
}
