package clickroll;

import java.io.IOException;
import org.apache.flink.api.common.functions.OpenContext;
import org.apache.flink.api.common.state.ValueState;
import org.apache.flink.api.common.state.ValueStateDescriptor;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.streaming.api.functions.KeyedProcessFunction;
import org.apache.flink.util.Collector;

/**
 * The stream's rate rule. It keeps one number for each viewer and minute, until Parts would turn
 * that minute's clicks away as late. Its key is Click.rateKey.
 */
final class RateByArrival extends KeyedProcessFunction<String, Click, Click> {
  private static final long serialVersionUID = 1;

  /** Null if the rule is off, and then no click has a viewer. */
  private final Long perMinute;

  private transient ValueState<Long> clicks;

  RateByArrival(Long perMinute) {
    this.perMinute = perMinute;
  }

  @Override
  public void open(OpenContext context) {
    clicks = getRuntimeContext().getState(new ValueStateDescriptor<>("clicks", Types.LONG));
  }

  /** A click that is dated far ahead won't be counted, and its state could stay for years. */
  @Override
  public void processElement(Click click, Context context, Collector<Click> out)
      throws IOException {
    if (!click.viewerMinute.isEmpty() && !Parts.isFarAhead(click)) {
      Long before = clicks.value();
      if (before == null) {
        clicks.update(1L);
        context.timerService().registerEventTimeTimer(click.windowEndMs() + Parts.LATENESS_MS);
      } else if (before < perMinute) {
        clicks.update(before + 1);
      } else {
        click.condemn("rate");
      }
    }
    out.collect(click);
  }

  @Override
  public void onTimer(long timestamp, OnTimerContext context, Collector<Click> out) {
    clicks.clear();
  }
}
