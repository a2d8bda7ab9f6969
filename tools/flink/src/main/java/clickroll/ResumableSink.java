package clickroll;

import java.io.IOException;
import java.util.Collection;
import org.apache.flink.api.connector.sink2.Committer;
import org.apache.flink.api.connector.sink2.Committer.CommitRequest;
import org.apache.flink.api.connector.sink2.CommitterInitContext;
import org.apache.flink.api.connector.sink2.Sink;
import org.apache.flink.api.connector.sink2.SinkWriter;
import org.apache.flink.api.connector.sink2.StatefulSinkWriter;
import org.apache.flink.api.connector.sink2.SupportsCommitter;
import org.apache.flink.api.connector.sink2.SupportsWriterState;
import org.apache.flink.api.connector.sink2.WriterInitContext;
import org.apache.flink.connector.kafka.sink.KafkaCommittable;
import org.apache.flink.connector.kafka.sink.KafkaSink;
import org.apache.flink.connector.kafka.sink.KafkaWriterState;
import org.apache.flink.core.io.SimpleVersionedSerializer;
import org.apache.flink.streaming.api.connector.sink2.CommittableMessage;
import org.apache.flink.streaming.api.connector.sink2.SupportsPostCommitTopology;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.util.ExceptionUtils;
import org.apache.kafka.common.errors.InvalidPidMappingException;
import org.slf4j.LoggerFactory;

/**
 * Flink's Kafka sink, with other rules for a transaction that can't be committed. Its checkpoints
 * are those of the plain sink.
 *
 * <p>A running job fails, where the plain sink would drop an aborted transaction and carry on. A
 * resuming job goes on if the broker has forgotten the transaction, where the plain sink would fail
 * at every attempt. In both cases {@link Resend} writes the totals again.
 */
final class ResumableSink<T>
    implements Sink<T>,
        SupportsWriterState<T, KafkaWriterState>,
        SupportsCommitter<KafkaCommittable>,
        SupportsPostCommitTopology<KafkaCommittable> {
  private static final long serialVersionUID = 1;

  private final KafkaSink<T> kafka;

  ResumableSink(KafkaSink<T> kafka) {
    this.kafka = kafka;
  }

  @Override
  public Committer<KafkaCommittable> createCommitter(CommitterInitContext context) {
    return new Commits(kafka.createCommitter(context));
  }

  @Override
  public SinkWriter<T> createWriter(WriterInitContext context) throws IOException {
    return kafka.createWriter(context);
  }

  @Override
  public StatefulSinkWriter<T, KafkaWriterState> restoreWriter(
      WriterInitContext context, Collection<KafkaWriterState> state) {
    return kafka.restoreWriter(context, state);
  }

  @Override
  public SimpleVersionedSerializer<KafkaWriterState> getWriterStateSerializer() {
    return kafka.getWriterStateSerializer();
  }

  @Override
  public SimpleVersionedSerializer<KafkaCommittable> getCommittableSerializer() {
    return kafka.getCommittableSerializer();
  }

  @Override
  public void addPostCommitTopology(DataStream<CommittableMessage<KafkaCommittable>> commits) {
    kafka.addPostCommitTopology(commits);
  }

  @SuppressWarnings("try") // close() throws what the interface declares
  private record Commits(Committer<KafkaCommittable> committer)
      implements Committer<KafkaCommittable> {
    @Override
    public void commit(Collection<CommitRequest<KafkaCommittable>> requests)
        throws IOException, InterruptedException {
      committer.commit(
          requests.stream().<CommitRequest<KafkaCommittable>>map(Request::new).toList());
    }

    @Override
    public void close() throws Exception {
      committer.close();
    }
  }

  /** Flink goes on after a failure with a "known reason", and fails the job after any other. */
  private record Request(CommitRequest<KafkaCommittable> request)
      implements CommitRequest<KafkaCommittable> {
    @Override
    public void signalFailedWithKnownReason(Throwable failure) {
      if (isRestored()) {
        request.signalFailedWithKnownReason(failure);
      } else {
        request.signalFailedWithUnknownReason(failure);
      }
    }

    @Override
    public void signalFailedWithUnknownReason(Throwable failure) {
      boolean hasExpired =
          ExceptionUtils.findThrowable(failure, InvalidPidMappingException.class).isPresent();
      if (isRestored() && hasExpired) {
        LoggerFactory.getLogger(ResumableSink.class)
            .warn(
                "the broker has forgotten the transaction {}; the job resumes without it",
                getCommittable().getTransactionalId());
        request.signalFailedWithKnownReason(failure);
      } else {
        request.signalFailedWithUnknownReason(failure);
      }
    }

    /** A transaction that was read from a checkpoint has no producer. */
    private boolean isRestored() {
      return getCommittable().getProducer().isEmpty();
    }

    @Override
    public KafkaCommittable getCommittable() {
      return request.getCommittable();
    }

    @Override
    public int getNumberOfRetries() {
      return request.getNumberOfRetries();
    }

    @Override
    public void retryLater() {
      request.retryLater();
    }

    @Override
    public void updateAndRetryLater(KafkaCommittable committable) {
      request.updateAndRetryLater(committable);
    }

    @Override
    public void signalAlreadyCommitted() {
      request.signalAlreadyCommitted();
    }
  }
}
