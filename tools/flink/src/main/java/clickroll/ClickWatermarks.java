package clickroll;

import org.apache.flink.api.common.eventtime.Watermark;
import org.apache.flink.api.common.eventtime.WatermarkGenerator;
import org.apache.flink.api.common.eventtime.WatermarkOutput;

/** Follows a partition's newest click, but not one that is dated after it reached the topic. */
final class ClickWatermarks implements WatermarkGenerator<Click> {
  private static final long DISORDER_SECONDS = 5;
  private static final long CLOCK_SKEW_SECONDS = 60;

  private long newestSeconds;

  @Override
  public void onEvent(Click click, long timestamp, WatermarkOutput output) {
    if (click.fault == null && click.seconds <= click.written + CLOCK_SKEW_SECONDS) {
      newestSeconds = Math.max(newestSeconds, Math.min(click.seconds, click.written));
    }
  }

  @Override
  public void onPeriodicEmit(WatermarkOutput output) {
    if (newestSeconds > 0) {
      output.emitWatermark(new Watermark((newestSeconds - DISORDER_SECONDS) * 1000 - 1));
    }
  }
}
