package clickroll;

import java.util.Comparator;
import java.util.HashMap;
import java.util.Map;
import java.util.PriorityQueue;
import java.util.Queue;
import org.apache.flink.api.common.functions.OpenContext;
import org.apache.flink.streaming.api.functions.KeyedProcessFunction;
import org.apache.flink.util.Collector;

/**
 * The batch's rate rule. It holds only the clicks of a viewer's minute that are the earliest so
 * far, however many the viewer has. Its key is Click.rateKey.
 */
final class RateByTime extends KeyedProcessFunction<String, Click, Click> {
  private static final long serialVersionUID = 1;
  private static final Comparator<Click> ORDER =
      Comparator.<Click>comparingLong(click -> click.seconds)
          .thenComparingInt(click -> click.nanos)
          .thenComparing(click -> click.id, Click.TEXT_ORDER)
          .thenComparing(Click.ORDER);

  private final long perMinute;
  private final Events events;

  /** A batch takes one key at a time, and has no checkpoints, so this needn't be Flink's state. */
  private transient Map<String, Queue<Click>> earliest;

  private transient Comparator<Click> latestFirst;

  RateByTime(long perMinute, Events events) {
    this.events = events;
    this.perMinute = perMinute;
  }

  @Override
  public void open(OpenContext context) {
    earliest = new HashMap<>();
    latestFirst = ORDER.thenComparingInt(events::position).reversed();
  }

  @Override
  public void processElement(Click click, Context context, Collector<Click> out) {
    if (click.viewerMinute.isEmpty()) {
      out.collect(click);
      return;
    }
    Queue<Click> held =
        earliest.computeIfAbsent(click.viewerMinute, key -> new PriorityQueue<>(latestFirst));
    held.add(click);
    if (held.size() > perMinute) {
      Click latest = held.remove();
      latest.condemn("rate");
      out.collect(latest);
    }
    context.timerService().registerEventTimeTimer(Long.MAX_VALUE);
  }

  @Override
  public void onTimer(long timestamp, OnTimerContext context, Collector<Click> out) {
    earliest.remove(context.getCurrentKey()).forEach(out::collect);
  }
}
