package clickroll;

import java.util.ArrayList;
import java.util.List;
import java.util.NavigableMap;
import java.util.TreeMap;
import org.apache.flink.api.common.state.ListState;
import org.apache.flink.api.common.state.ListStateDescriptor;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.runtime.state.StateInitializationContext;
import org.apache.flink.runtime.state.StateSnapshotContext;
import org.apache.flink.streaming.api.operators.AbstractStreamOperator;
import org.apache.flink.streaming.api.operators.OneInputStreamOperator;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;

/**
 * Keeps in each checkpoint the totals that the sink has yet to commit, and sends them again after a
 * restore, since the broker may have aborted their transaction meanwhile. Totals are absolute, so a
 * second copy changes nothing in the store.
 *
 * <p>It must be chained to the sink: a failed commit then ends the task before it can take a
 * checkpoint that lacks those totals.
 */
final class Resend extends AbstractStreamOperator<Tuple2<String, String>>
    implements OneInputStreamOperator<Tuple2<String, String>, Tuple2<String, String>> {
  private static final long serialVersionUID = 1;

  private transient List<Tuple2<String, String>> sinceCheckpoint;
  private transient NavigableMap<Long, List<Tuple2<String, String>>> byCheckpoint;
  private transient ListState<Tuple2<String, String>> saved;

  @Override
  public void initializeState(StateInitializationContext context) throws Exception {
    saved =
        context
            .getOperatorStateStore()
            .getListState(
                new ListStateDescriptor<>("uncommitted", Types.TUPLE(Types.STRING, Types.STRING)));
  }

  @Override
  public void open() throws Exception {
    sinceCheckpoint = new ArrayList<>();
    byCheckpoint = new TreeMap<>();
    for (Tuple2<String, String> total : saved.get()) {
      processElement(new StreamRecord<>(total));
    }
  }

  @Override
  public void processElement(StreamRecord<Tuple2<String, String>> element) {
    sinceCheckpoint.add(element.getValue());
    output.collect(element);
  }

  @Override
  public void snapshotState(StateSnapshotContext context) throws Exception {
    byCheckpoint.put(context.getCheckpointId(), sinceCheckpoint);
    sinceCheckpoint = new ArrayList<>();
    saved.update(byCheckpoint.values().stream().flatMap(List::stream).toList());
  }

  @Override
  public void notifyCheckpointComplete(long checkpoint) throws Exception {
    super.notifyCheckpointComplete(checkpoint);
    byCheckpoint.headMap(checkpoint, true).clear();
  }
}
