package clickroll;

import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.Comparator;

/**
 * A click or another event, or something that came in place of one. Text that is absent or unknown
 * is empty.
 */
public final class Click {
  /** As the store orders ids: by size, then by bytes. */
  static final Comparator<String> TEXT_ORDER =
      Comparator.comparing(
          (String text) -> text.getBytes(StandardCharsets.UTF_8),
          Comparator.<byte[]>comparingInt(bytes -> bytes.length)
              .thenComparing(Arrays::compareUnsigned));

  /**
   * Of the copies in a batch, the first in this order counts, as in ingest/clicks/rollup/packed.h.
   */
  static final Comparator<Click> ORDER =
      Comparator.<Click>comparingLong(click -> click.seconds)
          .thenComparingInt(click -> click.nanos)
          .thenComparing(click -> !click.invalid)
          .thenComparing(click -> click.ad, TEXT_ORDER)
          .thenComparing(click -> click.account, TEXT_ORDER)
          .thenComparing(click -> click.campaign, TEXT_ORDER)
          .thenComparing(click -> click.values, (a, b) -> Arrays.compare(a, b, TEXT_ORDER))
          .thenComparing(click -> click.measures, Arrays::compare)
          .thenComparing(Click::packedReason, Arrays::compareUnsigned)
          .thenComparing(click -> click.viewerMinute);

  public String id = "";
  public String ad = "";
  public String account = "";
  public String campaign = "";
  public long seconds;
  public int nanos;
  public boolean invalid;

  /** Why it is invalid. Judge sets it. */
  public String reason = "";

  /** The name of its kind; see Events. */
  public String event = "";

  /** Null once Judge has read it. */
  public Evidence evidence;

  /** The same for one viewer's clicks in one minute. Empty if the rate rule doesn't apply. */
  public String viewerMinute = "";

  /** As they came: Part leaves out what `since` and `money` rule out, after de-duplication. */
  public String[] values = {};

  public long[] measures = {};

  /** What picks its subtask: the id or, without one, a stand-in that no other click has. */
  public String spread = "";

  /** As it came. */
  public byte[] raw = {};

  public boolean isObject;

  /** Why it isn't counted, or null. */
  public String fault;

  /** When it reached the topic, in seconds. */
  public long written;

  /** In a batch: the reason for which a review has found this id invalid. */
  public String verdict = "";

  /** The first reason stays. */
  void condemn(String why) {
    if (!invalid) {
      invalid = true;
      reason = why;
    }
  }

  /** Its bytes, and then their number. */
  byte[] packedReason() {
    byte[] bytes = (reason + " ").getBytes(StandardCharsets.UTF_8);
    bytes[bytes.length - 1] = (byte) (bytes.length - 1);
    return bytes;
  }

  long windowEndMs() {
    return (seconds / 60 + 1) * 60_000;
  }

  /** Brings a viewer's minute to one subtask, and leaves other records spread. */
  String rateKey() {
    return viewerMinute.isEmpty() ? spread : viewerMinute;
  }
}
