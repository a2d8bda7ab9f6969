package clickroll;

import java.io.IOException;
import org.apache.flink.api.common.functions.OpenContext;
import org.apache.flink.api.common.state.ValueState;
import org.apache.flink.api.common.state.ValueStateDescriptor;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.metrics.Counter;
import org.apache.flink.streaming.api.functions.KeyedProcessFunction;
import org.apache.flink.util.Collector;

/**
 * Drops repeats of an id and event for an hour. That is an hour of the clicks' own time, so an
 * outage makes the job forget nothing.
 */
final class FirstCopies extends KeyedProcessFunction<String, Click, Click> {
  private static final long serialVersionUID = 1;
  private static final long MEMORY_MS = 3_600_000;

  private transient ValueState<Boolean> seen;
  private transient Counter duplicates;

  @Override
  public void open(OpenContext context) {
    seen = getRuntimeContext().getState(new ValueStateDescriptor<>("seen", Types.BOOLEAN));
    duplicates = getRuntimeContext().getMetricGroup().counter("duplicateClicks");
  }

  @Override
  public void processElement(Click click, Context context, Collector<Click> out)
      throws IOException {
    if (!click.id.isEmpty()) {
      if (seen.value() != null) {
        duplicates.inc();
        return;
      }
      seen.update(true);
      long sinceMs =
          Math.max(
              1000 * Math.min(click.seconds, click.written),
              context.timerService().currentWatermark());
      context.timerService().registerEventTimeTimer(sinceMs + MEMORY_MS);
    }
    out.collect(click);
  }

  @Override
  public void onTimer(long timestamp, OnTimerContext context, Collector<Click> out) {
    seen.clear();
  }
}
