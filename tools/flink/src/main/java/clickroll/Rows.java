package clickroll;

import com.fasterxml.jackson.core.io.JsonStringEncoder;
import java.time.Instant;
import java.util.regex.Pattern;

/** Totals as the JSON that the store reads. */
final class Rows {
  private static final Pattern NUMBER = Pattern.compile("0|[1-9]\\d{0,15}");

  private Rows() {}

  /**
   * Dimensions at the end that have `since` and no value are left out. So a key in a checkpoint
   * from before they were appended is still the key of its total, which would otherwise start
   * again.
   */
  static String key(Click click, Config config) {
    StringBuilder out =
        new StringBuilder("\"start\":\"")
            .append(Instant.ofEpochSecond(click.seconds / 60 * 60))
            .append('"');
    int end = out.length();
    for (int d = 0; d < click.values.length; d++) {
      Dimension dimension = config.dimensions().get(d);
      String given = d == config.rules().dimension() ? click.reason : click.values[d];
      String value = click.seconds < dimension.sinceSeconds() ? "" : given;
      member(out, dimension.name()).append(text(value));
      if (!value.isEmpty() || !dimension.hasSince()) {
        end = out.length();
      }
    }
    return out.substring(0, end);
  }

  static String total(Owner owner, Part total, Config config) {
    StringBuilder out = new StringBuilder("{\"account\":").append(id(owner.account));
    member(out, "campaign").append(id(owner.campaign));
    member(out, "ad").append(id(total.ad)).append(',').append(total.key);
    for (Dimension dimension : config.dimensions()) {
      if (dimension.hasSince() && !total.key.contains(",\"" + dimension.name() + "\":")) {
        member(out, dimension.name()).append("null");
      }
    }
    member(out, "valid").append(total.sums[0]);
    member(out, "invalid").append(total.sums[1]);
    for (int m = 2; m < total.sums.length; m++) {
      Measure measure = config.measures().get(m - 2);
      member(out, measure.name()).append(measure.write(total.sums[m]));
    }
    return out.append('}').toString();
  }

  static String watermark(long milliseconds) {
    return "{\"watermark\":\"" + Instant.ofEpochMilli(milliseconds) + "\"}";
  }

  private static StringBuilder member(StringBuilder out, String name) {
    return out.append(",\"").append(name).append("\":");
  }

  /** Only a number that any JSON reader holds exactly goes without quotes. */
  private static String id(String id) {
    return NUMBER.matcher(id).matches() && Long.parseLong(id) < 1L << 53 ? id : text(id);
  }

  private static String text(String text) {
    return text.isEmpty()
        ? "null"
        : '"' + new String(JsonStringEncoder.getInstance().quoteAsString(text)) + '"';
  }
}
