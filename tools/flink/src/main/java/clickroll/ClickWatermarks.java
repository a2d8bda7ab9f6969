package clickroll;

import org.apache.flink.api.common.eventtime.Watermark;
import org.apache.flink.api.common.eventtime.WatermarkGenerator;
import org.apache.flink.api.common.eventtime.WatermarkOutput;

/**
 * Follows a partition's newest click. One that is dated far ahead doesn't drag it: not if that is
 * after it reached the topic, nor, as in a backfill, if the clicks behind it don't agree.
 */
final class ClickWatermarks implements WatermarkGenerator<Click> {
  private static final long DISORDER_SECONDS = 5;
  private static final long CLOCK_SKEW_SECONDS = 60;
  private static final long LONGEST_STEP_SECONDS = 300;
  private static final int WITNESSES = 5;

  private long newestSeconds;
  private long leapSeconds = Long.MAX_VALUE;
  private int leapsInARow;
  private int unusableInARow;

  @Override
  public void onEvent(Click click, long timestamp, WatermarkOutput output) {
    if (click.fault != null || click.seconds > click.written + CLOCK_SKEW_SECONDS) {
      unusableInARow = Math.min(unusableInARow + 1, WITNESSES);
      return;
    }
    unusableInARow = 0;
    long seconds = Math.min(click.seconds, click.written);
    leapSeconds = Math.min(leapSeconds, seconds);
    boolean isStep = seconds <= newestSeconds + LONGEST_STEP_SECONDS;
    if (isStep || ++leapsInARow == WITNESSES) {
      newestSeconds = Math.max(newestSeconds, isStep ? seconds : leapSeconds);
      leapSeconds = Long.MAX_VALUE;
      leapsInARow = 0;
    }
  }

  /** A partition that has only junk is as good as idle. */
  @Override
  public void onPeriodicEmit(WatermarkOutput output) {
    if (unusableInARow == WITNESSES) {
      output.markIdle();
    } else if (newestSeconds > 0) {
      output.emitWatermark(new Watermark((newestSeconds - DISORDER_SECONDS) * 1000 - 1));
    }
  }
}
