package clickroll;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.Serializable;
import java.time.Instant;
import java.time.ZoneOffset;

/** A configured dimension. Clicks before `sinceSeconds` are counted with no value for it. */
record Dimension(String name, long sinceSeconds) implements Serializable {
  private static final long ALWAYS = 0;
  private static final long HOUR_SECONDS = 3600;

  Dimension(String name) {
    this(name, ALWAYS);
  }

  /** From a name, or an object such as {"name":"os","since":"2026-11-01T00:00Z"}. */
  static Dimension of(JsonNode column) throws Unusable {
    String name = Config.columnName("dimensions", column, "since");
    if (!column.hasNonNull("since")) {
      return new Dimension(name);
    }
    JsonNode since = column.get("since");
    try {
      return new Dimension(name, wholeHour(since.asText()));
    } catch (Unusable wrong) {
      throw new Unusable("dimensions: " + name + ": since " + since + " " + wrong.getMessage());
    }
  }

  private static long wholeHour(String text) throws Unusable {
    Instant time = new Times(ZoneOffset.UTC, "").parse(Times.isDate(text) ? text + "T00:00" : text);
    if (time.getEpochSecond() % HOUR_SECONDS != 0 || time.getNano() != 0) {
      throw new Unusable("is not a whole UTC hour");
    }
    return time.getEpochSecond();
  }

  boolean hasSince() {
    return sinceSeconds != ALWAYS;
  }
}
