package clickroll;

import com.fasterxml.jackson.core.io.JsonStringEncoder;
import java.time.Instant;
import java.util.regex.Pattern;

/** Totals as the JSON that the store reads. */
final class Rows {
  private static final Pattern NUMBER = Pattern.compile("0|[1-9]\\d{0,15}");

  private Rows() {}

  static String key(Click click, Config config) {
    StringBuilder out =
        new StringBuilder("\"start\":\"")
            .append(Instant.ofEpochSecond(click.seconds / 60 * 60))
            .append('"');
    for (int d = 0; d < click.values.length; d++) {
      member(out, config.dimensions().get(d)).append(text(click.values[d]));
    }
    return out.toString();
  }

  static String total(Owner owner, Part total, Config config) {
    StringBuilder out = new StringBuilder("{\"account\":").append(id(owner.account));
    member(out, "campaign").append(id(owner.campaign));
    member(out, "ad").append(id(total.ad)).append(',').append(total.key);
    for (int m = 0; m < total.sums.length; m++) {
      member(out, m == 0 ? "valid" : m == 1 ? "invalid" : config.measures().get(m - 2))
          .append(total.sums[m]);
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
