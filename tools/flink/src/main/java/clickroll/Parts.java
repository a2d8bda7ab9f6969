package clickroll;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.apache.flink.api.common.state.ListState;
import org.apache.flink.api.common.state.ListStateDescriptor;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.metrics.Counter;
import org.apache.flink.runtime.execution.SuppressRestartsException;
import org.apache.flink.runtime.state.StateInitializationContext;
import org.apache.flink.runtime.state.StateSnapshotContext;
import org.apache.flink.streaming.api.operators.AbstractStreamOperator;
import org.apache.flink.streaming.api.operators.OneInputStreamOperator;
import org.apache.flink.streaming.api.watermark.Watermark;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;
import org.apache.flink.util.OutputTag;

/**
 * Adds up the clicks of one subtask for a moment, and turns away those that are too late. Clicks
 * reach it by the hash of their ids, so a hot ad's are spread over all subtasks, and what goes on
 * to the ad's own subtask is a few parts a second.
 */
final class Parts extends AbstractStreamOperator<Part>
    implements OneInputStreamOperator<Click, Part> {
  static final OutputTag<Click> LATE = new OutputTag<>("late", TypeInformation.of(Click.class));
  static final long LATENESS_MS = 600_000;
  private static final long serialVersionUID = 1;
  private static final long LONGEST_LEAD_SECONDS = 3000; // the store rejects an hour
  private static final long HOLD_MS = 1000;
  private static final int MOST_HELD = 20_000;

  private final Config settings;
  private final boolean isLive;
  private transient Map<List<String>, Part> held;
  private transient Counter late;
  private transient InvalidAmounts invalidAmounts;
  private transient Reasons reasons;

  /** It is kept, or a restart would reopen windows whose totals have been forgotten. */
  private transient ListState<Long> savedWatermarks;

  private transient long watermarkMs;

  Parts(Config settings, boolean isLive) {
    this.settings = settings;
    this.isLive = isLive;
  }

  @Override
  public void initializeState(StateInitializationContext context) throws Exception {
    savedWatermarks =
        context
            .getOperatorStateStore()
            .getUnionListState(new ListStateDescriptor<>("watermarks", Types.LONG));
    for (long saved : savedWatermarks.get()) {
      watermarkMs = Math.max(watermarkMs, saved);
    }
    checkMeasures(
        context
            .getOperatorStateStore()
            .getUnionListState(new ListStateDescriptor<>("measures", Types.LIST(Types.STRING))));
  }

  /** Totals holds sums by position, and times 10^decimals, so measures may only be appended. */
  private void checkMeasures(ListState<List<String>> saved) throws Exception {
    List<String> now =
        settings.measures().stream()
            .map(measure -> measure.name() + " with " + measure.decimals() + " decimals")
            .collect(Collectors.toCollection(ArrayList::new));
    for (List<String> before : saved.get()) {
      if (before.size() > now.size() || !before.equals(now.subList(0, before.size()))) {
        throw new SuppressRestartsException(
            new Unusable(
                String.format(
                    "the checkpoint has the measures %s, but the config has %s. Measures keep their"
                        + " order and their decimals, as in the store; put them back, or start a"
                        + " new job",
                    before, now)));
      }
    }
    saved.update(List.of(now));
  }

  @Override
  public void open() {
    held = new HashMap<>();
    late = getMetricGroup().counter("lateClicks");
    invalidAmounts = new InvalidAmounts(settings, getRuntimeContext(), isLive);
    reasons = new Reasons(getRuntimeContext());
    if (isLive) {
      getProcessingTimeService().scheduleWithFixedDelay(time -> release(), HOLD_MS, HOLD_MS);
    }
  }

  @Override
  public void processElement(StreamRecord<Click> element) {
    Click click = element.getValue();
    if (!settings.events().addsAnything(click)) {
      return;
    }
    Part part = Part.of(click, settings);
    boolean isLate = watermarkMs >= part.windowEndMs + LATENESS_MS;
    if (isLive && (isLate || isFarAhead(click))) {
      click.fault = isLate ? "more than 10 minutes late" : "dated far ahead";
      late.inc();
      output.collect(LATE, element);
      return;
    }
    invalidAmounts.note(click);
    reasons.note(click);
    held.merge(List.of(part.ad, click.account, click.campaign, part.key), part, Part::add);
    if (held.size() == MOST_HELD) {
      release();
    }
  }

  static boolean isFarAhead(Click click) {
    return click.seconds > click.written + LONGEST_LEAD_SECONDS;
  }

  private void release() {
    held.values().forEach(part -> output.collect(new StreamRecord<>(part)));
    held.clear();
  }

  @Override
  public void processWatermark(Watermark mark) throws Exception {
    release();
    watermarkMs = Math.max(watermarkMs, mark.getTimestamp());
    super.processWatermark(mark);
  }

  @Override
  public void prepareSnapshotPreBarrier(long checkpoint) {
    release();
  }

  @Override
  public void snapshotState(StateSnapshotContext context) throws Exception {
    savedWatermarks.update(List.of(watermarkMs));
  }

  @Override
  public void finish() {
    release();
  }
}
