package clickroll;

import java.util.ArrayList;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.flink.api.common.JobExecutionResult;
import org.apache.flink.api.common.accumulators.ListAccumulator;
import org.apache.flink.api.common.functions.RuntimeContext;
import org.apache.flink.metrics.Counter;
import org.slf4j.LoggerFactory;

/**
 * Warns of clicks that were counted, but perhaps not as the config means. A stream logs the first
 * of each kind, and a batch prints them when it ends.
 */
final class Doubts {
  /** Shared by the subtasks in a process, so that its log has each warning once. */
  private static final Set<String> LOGGED = ConcurrentHashMap.newKeySet();

  private static final String KIND_LIKE = "values of fields like event";

  enum Kind {
    UNREADABLE_SHOWN(
        "unreadableShownTimes",
        "rules.min_delay_ms did not apply to clicks whose shown, such as \"%.140s\", is not a time"
            + " that this job can read; write it like 2026-10-14T10:00:00.25Z"),
    MATCH_GIVEN_UP(
        "agentMatchesGivenUp",
        "the pattern %.140s in rules.agents took too many steps on some agents, and was taken not"
            + " to match them; write it with less backtracking");

    private final String metric;
    private final String warning;

    Kind(String metric, String warning) {
      this.metric = metric;
      this.warning = warning;
    }
  }

  private final boolean isLive;
  private final Map<Kind, Counter> counters = new EnumMap<>(Kind.class);
  private final Map<Kind, ListAccumulator<String>> examples = new EnumMap<>(Kind.class);
  private final KindLike kindLike = new KindLike();

  /** Two subtasks may each see one value, so a batch looks at what they all saw. */
  private final ListAccumulator<String> kindLikeSeen = new ListAccumulator<>();

  Doubts(RuntimeContext runtime, boolean isLive) {
    this.isLive = isLive;
    for (Kind kind : Kind.values()) {
      counters.put(kind, runtime.getMetricGroup().counter(kind.metric));
      examples.put(kind, new ListAccumulator<>());
      runtime.addAccumulator(kind.metric, examples.get(kind));
    }
    runtime.addAccumulator(KIND_LIKE, kindLikeSeen);
  }

  void note(Kind kind, String example) {
    counters.get(kind).inc();
    if (examples.get(kind).getLocalValue().isEmpty()) {
      String warning = String.format(kind.warning, example);
      examples.get(kind).add(warning);
      log(kind.metric, warning + ". The metric " + kind.metric + " counts such clicks.");
    }
  }

  void noteKindLike(String[] fields) {
    for (String field : fields) {
      if (kindLike.add(field)) {
        kindLikeSeen.add(field);
        kindLike.warnings().forEach(warning -> log(warning, warning));
      }
    }
  }

  private void log(String subject, String warning) {
    if (isLive && LOGGED.add(subject)) {
      LoggerFactory.getLogger(Doubts.class).warn(warning);
    }
  }

  /** Prints the warnings of a batch that has ended. */
  static void report(JobExecutionResult result) {
    KindLike all = new KindLike();
    accumulated(result, KIND_LIKE).forEach(all::add);
    List<String> warnings = new ArrayList<>(all.warnings());
    for (Kind kind : Kind.values()) {
      accumulated(result, kind.metric).stream().findFirst().ifPresent(warnings::add);
    }
    warnings.forEach(warning -> System.err.println("warning: " + warning));
  }

  private static List<String> accumulated(JobExecutionResult result, String name) {
    List<String> texts = result.getAccumulatorResult(name);
    return texts == null ? List.of() : texts;
  }

  /** The first two values of each field that looks as if it gave a record's kind. */
  private static final class KindLike {
    private final Map<String, Set<String>> byName = new HashMap<>();

    /** Takes "name=value", and returns whether it was kept. */
    boolean add(String field) {
      String name = field.substring(0, field.indexOf('='));
      Set<String> seen = byName.computeIfAbsent(name, key -> new HashSet<>());
      return seen.size() < 2 && seen.add(field);
    }

    List<String> warnings() {
      String warning =
          "the field %s has several values, but every record is counted as a click; if some are"
              + " not clicks, say what each kind adds to with the config's key \"events\"";
      return byName.keySet().stream()
          .filter(name -> byName.get(name).size() > 1)
          .map(warning::formatted)
          .toList();
    }
  }
}
