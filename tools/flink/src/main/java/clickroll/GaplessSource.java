package clickroll;

import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.apache.flink.api.connector.source.Boundedness;
import org.apache.flink.api.connector.source.ReaderOutput;
import org.apache.flink.api.connector.source.Source;
import org.apache.flink.api.connector.source.SourceEvent;
import org.apache.flink.api.connector.source.SourceReader;
import org.apache.flink.api.connector.source.SourceReaderContext;
import org.apache.flink.api.connector.source.SplitEnumerator;
import org.apache.flink.api.connector.source.SplitEnumeratorContext;
import org.apache.flink.connector.kafka.source.KafkaSource;
import org.apache.flink.connector.kafka.source.KafkaSourceBuilder;
import org.apache.flink.connector.kafka.source.enumerator.KafkaSourceEnumState;
import org.apache.flink.connector.kafka.source.enumerator.initializer.OffsetsInitializer;
import org.apache.flink.connector.kafka.source.split.KafkaPartitionSplit;
import org.apache.flink.core.io.InputStatus;
import org.apache.flink.core.io.SimpleVersionedSerializer;
import org.apache.flink.runtime.execution.SuppressRestartsException;
import org.apache.flink.util.ExceptionUtils;
import org.apache.kafka.clients.consumer.OffsetOutOfRangeException;
import org.apache.kafka.common.TopicPartition;
import org.slf4j.LoggerFactory;

/**
 * Flink's Kafka source, except that it stops the job when the topic has deleted clicks that the job
 * has not read. Its checkpoints are those of the plain source.
 */
final class GaplessSource implements Source<Click, KafkaPartitionSplit, KafkaSourceEnumState> {
  private static final long serialVersionUID = 1;

  private final KafkaSource<Click> kafka;
  private final HashMap<TopicPartition, Long> skipTo;

  /** A partition that would resume before its offset in {@code skipTo} moves on to that offset. */
  GaplessSource(KafkaSourceBuilder<Click> builder, Map<TopicPartition, Long> skipTo) {
    this.kafka = builder.setStartingOffsets(new FirstOffsets()).build();
    this.skipTo = new HashMap<>(skipTo);
  }

  @Override
  public SourceReader<Click, KafkaPartitionSplit> createReader(SourceReaderContext context)
      throws Exception {
    return new Reader(kafka.createReader(context));
  }

  @Override
  public Boundedness getBoundedness() {
    return kafka.getBoundedness();
  }

  @Override
  public SplitEnumerator<KafkaPartitionSplit, KafkaSourceEnumState> createEnumerator(
      SplitEnumeratorContext<KafkaPartitionSplit> context) throws Exception {
    return kafka.createEnumerator(context);
  }

  @Override
  public SplitEnumerator<KafkaPartitionSplit, KafkaSourceEnumState> restoreEnumerator(
      SplitEnumeratorContext<KafkaPartitionSplit> context, KafkaSourceEnumState state)
      throws Exception {
    return kafka.restoreEnumerator(context, state);
  }

  @Override
  public SimpleVersionedSerializer<KafkaPartitionSplit> getSplitSerializer() {
    return kafka.getSplitSerializer();
  }

  @Override
  public SimpleVersionedSerializer<KafkaSourceEnumState> getEnumeratorCheckpointSerializer() {
    return kafka.getEnumeratorCheckpointSerializer();
  }

  /**
   * Starts a new job at each partition's first offset, as a number. Flink's own earliest() stores
   * only a marker until a click is read, and overrides auto.offset.reset with "earliest".
   */
  private static final class FirstOffsets implements OffsetsInitializer {
    private static final long serialVersionUID = 1;

    @Override
    public Map<TopicPartition, Long> getPartitionOffsets(
        Collection<TopicPartition> partitions, PartitionOffsetsRetriever broker) {
      return broker.beginningOffsets(partitions);
    }

    @Override
    @SuppressWarnings("deprecation") // the connector's interface requires this type
    public org.apache.kafka.clients.consumer.OffsetResetStrategy getAutoOffsetResetStrategy() {
      return org.apache.kafka.clients.consumer.OffsetResetStrategy.NONE;
    }
  }

  @SuppressWarnings("try") // close() throws what the interface declares
  private final class Reader implements SourceReader<Click, KafkaPartitionSplit> {
    private final SourceReader<Click, KafkaPartitionSplit> reader;

    Reader(SourceReader<Click, KafkaPartitionSplit> reader) {
      this.reader = reader;
    }

    @Override
    public void addSplits(List<KafkaPartitionSplit> splits) {
      reader.addSplits(splits.stream().map(this::positioned).toList());
    }

    /** The connector marks a partition that was added later as "earliest", but it began at 0. */
    private KafkaPartitionSplit positioned(KafkaPartitionSplit split) {
      TopicPartition partition = split.getTopicPartition();
      boolean isUnread = split.getStartingOffset() == KafkaPartitionSplit.EARLIEST_OFFSET;
      long next = isUnread ? 0 : split.getStartingOffset();
      long first = skipTo.getOrDefault(partition, 0L);
      if (next < first) {
        LoggerFactory.getLogger(GaplessSource.class)
            .warn("skipping the deleted offsets {} to {} of {}", next, first - 1, partition);
      }
      return new KafkaPartitionSplit(partition, Math.max(next, first));
    }

    @Override
    public InputStatus pollNext(ReaderOutput<Click> output) throws Exception {
      try {
        return reader.pollNext(output);
      } catch (RuntimeException failure) {
        var gap = ExceptionUtils.findThrowable(failure, OffsetOutOfRangeException.class);
        throw gap.isPresent() ? stop(gap.get()) : failure;
      }
    }

    /** A restart would only meet the same gap. */
    private RuntimeException stop(OffsetOutOfRangeException gap) {
      return new SuppressRestartsException(
          new Unusable(
              "the topic no longer has the offsets that the job must read next: "
                  + gap.offsetOutOfRangePartitions()
                  + ". To go on without the deleted clicks, resume with --deleted-clicks skip."
                  + " If the topic was made anew or lost its end, start a new job."));
    }

    @Override
    public void start() {
      reader.start();
    }

    @Override
    public List<KafkaPartitionSplit> snapshotState(long checkpoint) {
      return reader.snapshotState(checkpoint);
    }

    @Override
    public CompletableFuture<Void> isAvailable() {
      return reader.isAvailable();
    }

    @Override
    public void notifyNoMoreSplits() {
      reader.notifyNoMoreSplits();
    }

    @Override
    public void handleSourceEvents(SourceEvent event) {
      reader.handleSourceEvents(event);
    }

    @Override
    public void notifyCheckpointComplete(long checkpoint) throws Exception {
      reader.notifyCheckpointComplete(checkpoint);
    }

    @Override
    public void notifyCheckpointAborted(long checkpoint) throws Exception {
      reader.notifyCheckpointAborted(checkpoint);
    }

    @Override
    public void pauseOrResumeSplits(Collection<String> pause, Collection<String> resume) {
      reader.pauseOrResumeSplits(pause, resume);
    }

    @Override
    public void close() throws Exception {
      reader.close();
    }
  }
}
