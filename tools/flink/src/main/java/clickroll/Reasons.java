package clickroll;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.apache.flink.api.common.JobExecutionResult;
import org.apache.flink.api.common.accumulators.LongCounter;
import org.apache.flink.api.common.functions.RuntimeContext;
import org.apache.flink.metrics.Counter;

/** Counts invalid clicks by their reason: as metrics, and for the summary of a batch. */
final class Reasons {
  private static final List<String> BUILT_IN =
      List.of("sender", "expired", "too_fast", "bot", "data_centre", "rate", "review");

  /** A sender can write any reason, and a metric is never dropped. The rest count as `other`. */
  private static final int MOST_NAMED = 64;

  private static final String ACCUMULATOR = "invalid clicks with the reason ";

  private record Count(Counter metric, LongCounter total) {}

  private final RuntimeContext runtime;
  private final Map<String, Count> counts = new HashMap<>();

  Reasons(RuntimeContext runtime) {
    this.runtime = runtime;
    BUILT_IN.forEach(reason -> counts.put(reason, register(reason)));
  }

  private Count register(String reason) {
    return new Count(
        runtime.getMetricGroup().addGroup("reason", reason).counter("invalidClicks"),
        runtime.getLongCounter(ACCUMULATOR + reason));
  }

  /** Takes a click that is being counted, after de-duplication and all rules. */
  void note(Click click) {
    if (click.invalid) {
      boolean isNamed = counts.size() < MOST_NAMED || counts.containsKey(click.reason);
      Count count = counts.computeIfAbsent(isNamed ? click.reason : "other", this::register);
      count.metric().inc();
      count.total().add(1);
    }
  }

  /** Prints the counts of a batch that has ended. */
  static void report(JobExecutionResult result) {
    for (var total : new TreeMap<>(result.getAllAccumulatorResults()).entrySet()) {
      if (total.getKey().startsWith(ACCUMULATOR) && (Long) total.getValue() > 0) {
        System.err.println(total.getKey() + ": " + total.getValue());
      }
    }
  }
}
