package clickroll;

import java.io.IOException;
import java.util.Iterator;
import java.util.Map;
import java.util.Set;
import org.apache.flink.api.common.functions.OpenContext;
import org.apache.flink.api.common.state.MapState;
import org.apache.flink.api.common.state.MapStateDescriptor;
import org.apache.flink.api.common.state.ValueState;
import org.apache.flink.api.common.state.ValueStateDescriptor;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.metrics.Counter;
import org.apache.flink.streaming.api.TimeDomain;
import org.apache.flink.streaming.api.TimerService;
import org.apache.flink.streaming.api.functions.KeyedProcessFunction;
import org.apache.flink.util.Collector;
import org.slf4j.LoggerFactory;

/**
 * Adds an ad's parts up, by the store's key alone, and emits each total that has risen: every ten
 * seconds, and when its window closes. The output is a message's key and its value.
 */
final class Totals extends KeyedProcessFunction<String, Part, Tuple2<String, String>> {
  private static final long serialVersionUID = 1;
  private static final long EARLY_MS = 10_000;
  private static final long MOST_LOGGED = 100;

  private final Config config;
  private final Set<String> moved;
  private final boolean isLive;

  /** By key: what has come since the last totals were emitted, and those totals. */
  private transient MapState<String, Part> rises;

  private transient MapState<String, Part> emitted;
  private transient ValueState<Owner> owner;
  private transient Counter otherOwners;

  Totals(Config config, Set<String> moved, boolean isLive) {
    this.isLive = isLive;
    this.config = config;
    this.moved = moved;
  }

  @Override
  public void open(OpenContext context) {
    var runtime = getRuntimeContext();
    rises = runtime.getMapState(new MapStateDescriptor<>("rises", String.class, Part.class));
    emitted = runtime.getMapState(new MapStateDescriptor<>("emitted", String.class, Part.class));
    owner = runtime.getState(new ValueStateDescriptor<>("owner", Owner.class));
    otherOwners = runtime.getMetricGroup().counter("ownerConflicts");
  }

  @Override
  public void processElement(Part part, Context context, Collector<Tuple2<String, String>> out)
      throws Exception {
    noteOwner(part);
    Part rise = rises.get(part.key);
    rises.put(part.key, rise == null ? part : part.add(rise));
    TimerService timers = context.timerService();
    if (!isLive) {
      timers.registerEventTimeTimer(Long.MAX_VALUE);
    } else if (rise == null) {
      timers.registerProcessingTimeTimer(
          (timers.currentProcessingTime() / EARLY_MS + 1) * EARLY_MS);
      timers.registerEventTimeTimer(part.windowEndMs - 1);
      timers.registerEventTimeTimer(part.windowEndMs + Parts.LATENESS_MS);
    }
  }

  private void noteOwner(Part part) throws IOException {
    Owner known = owner.value();
    boolean comesFirst =
        known == null || !known.fixed && Owner.ORDER.compare(part.owner, known) < 0;
    if (comesFirst) {
      owner.update(part.owner);
    }
    if (known == null || moved.contains(part.ad)) {
      return;
    }
    if (comesFirst ? known.contradicts(part.owner) : part.owner.contradicts(known)) {
      if (otherOwners.getCount() < MOST_LOGGED) {
        LoggerFactory.getLogger(Totals.class)
            .warn(
                "clicks on ad {} name two owners: accounts \"{}\" and \"{}\"",
                part.ad,
                known.account,
                part.owner.account);
      }
      otherOwners.inc();
    }
  }

  @Override
  public void onTimer(long timestamp, OnTimerContext context, Collector<Tuple2<String, String>> out)
      throws Exception {
    emitRises(context.getCurrentKey(), out);
    if (context.timeDomain() == TimeDomain.EVENT_TIME && timestamp % 60_000 == 0) {
      forgetBefore(timestamp - Parts.LATENESS_MS);
    }
  }

  private void emitRises(String ad, Collector<Tuple2<String, String>> out) throws Exception {
    if (rises.isEmpty()) {
      return;
    }
    Owner named = moved.contains(ad) ? new Owner() : fixOwner();
    for (Part rise : rises.values()) {
      Part before = emitted.get(rise.key);
      Part total = before == null ? rise : rise.add(before);
      emitted.put(total.key, total);
      out.collect(Tuple2.of(ad + " " + total.key, Rows.total(named, total, config)));
    }
    rises.clear();
  }

  private Owner fixOwner() throws IOException {
    Owner known = owner.value();
    if (!known.fixed) {
      known.fixed = true;
      owner.update(known);
    }
    return known;
  }

  private void forgetBefore(long endMs) throws Exception {
    for (Iterator<Map.Entry<String, Part>> totals = emitted.iterator(); totals.hasNext(); ) {
      if (totals.next().getValue().windowEndMs <= endMs) {
        totals.remove();
      }
    }
  }
}
