package clickroll;

import java.util.function.BinaryOperator;
import org.apache.flink.api.common.functions.OpenContext;
import org.apache.flink.api.common.state.MapState;
import org.apache.flink.api.common.state.MapStateDescriptor;
import org.apache.flink.api.common.state.ValueState;
import org.apache.flink.api.common.state.ValueStateDescriptor;
import org.apache.flink.streaming.api.functions.co.KeyedCoProcessFunction;
import org.apache.flink.util.Collector;

/**
 * Of a batch's records with one id, keeps the earliest of each event, and notes on them the first
 * verdict on that id. The verdict isn't applied here, since the rate rule comes before it.
 */
final class EarliestCopies extends KeyedCoProcessFunction<String, Click, Verdict, Click> {
  private static final long serialVersionUID = 1;
  private static final BinaryOperator<Click> EARLIER = BinaryOperator.minBy(Click.ORDER);

  private transient MapState<String, Click> byEvent;
  private transient ValueState<Verdict> first;

  @Override
  public void open(OpenContext context) {
    var runtime = getRuntimeContext();
    byEvent = runtime.getMapState(new MapStateDescriptor<>("copies", String.class, Click.class));
    first = runtime.getState(new ValueStateDescriptor<>("verdict", Verdict.class));
  }

  @Override
  public void processElement1(Click click, Context context, Collector<Click> out) throws Exception {
    Click known = byEvent.get(click.event);
    byEvent.put(click.event, known == null ? click : EARLIER.apply(known, click));
    context.timerService().registerEventTimeTimer(Long.MAX_VALUE);
  }

  @Override
  public void processElement2(Verdict verdict, Context context, Collector<Click> out)
      throws Exception {
    if (first.value() == null || verdict.rank < first.value().rank) {
      first.update(verdict);
    }
  }

  @Override
  public void onTimer(long timestamp, OnTimerContext context, Collector<Click> out)
      throws Exception {
    for (Click click : byEvent.values()) {
      click.verdict = first.value() == null ? "" : first.value().reason;
      out.collect(click);
    }
  }
}
