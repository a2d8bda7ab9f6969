package clickroll;

import java.io.IOException;
import java.io.Reader;
import java.io.Serializable;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Properties;
import java.util.concurrent.ExecutionException;
import org.apache.flink.api.common.serialization.DeserializationSchema;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.connector.sink2.Sink;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.connector.base.DeliveryGuarantee;
import org.apache.flink.connector.kafka.lineage.DefaultKafkaDatasetFacet;
import org.apache.flink.connector.kafka.lineage.DefaultKafkaDatasetIdentifier;
import org.apache.flink.connector.kafka.lineage.KafkaDatasetFacet;
import org.apache.flink.connector.kafka.lineage.KafkaDatasetFacetProvider;
import org.apache.flink.connector.kafka.sink.KafkaRecordSerializationSchema;
import org.apache.flink.connector.kafka.sink.KafkaSink;
import org.apache.flink.connector.kafka.sink.TransactionNamingStrategy;
import org.apache.flink.connector.kafka.source.KafkaSource;
import org.apache.flink.connector.kafka.source.reader.deserializer.KafkaRecordDeserializationSchema;
import org.apache.flink.util.Collector;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.OffsetSpec;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;

/** The job's ends in Kafka. */
final class Topics {
  /** A message that the broker refused would stop the job for good. The archive has it whole. */
  private static final int LONGEST_SIDE_BYTES = 500_000;

  private final Properties properties = new Properties();
  private final String clicks;
  private final String totals;
  private final boolean skipsDeleted;

  Topics(Flags flags, Config config) throws Unusable {
    clicks = flags.take("--clicks-topic", "clicks");
    totals = flags.require("--totals-topic", config.topic());
    String deleted = flags.take("--deleted-clicks", "stop");
    if (!deleted.matches("stop|skip")) {
      throw new Unusable("--deleted-clicks " + deleted + " is neither stop nor skip");
    }
    skipsDeleted = "skip".equals(deleted);
    properties.setProperty("bootstrap.servers", flags.require("--brokers", config.brokers()));
    properties.setProperty("isolation.level", "read_committed");
    properties.setProperty("partition.discovery.interval.ms", "30000");
    properties.setProperty(
        "transaction.timeout.ms", "900000"); // the most that brokers allow by default
    String file = flags.take("--kafka-properties", null);
    if (file != null) {
      try (Reader reader = Files.newBufferedReader(Path.of(file))) {
        properties.load(reader);
      } catch (IOException failure) {
        throw new Unusable("--kafka-properties: " + failure);
      }
    }
  }

  GaplessSource clicks(Config config) throws Unusable, InterruptedException {
    return new GaplessSource(
        KafkaSource.<Click>builder()
            .setProperties(properties)
            .setTopics(clicks)
            .setGroupId("clickroll-flink-" + totals)
            .setDeserializer(new Messages(config)),
        skipsDeleted ? firstOffsets() : Map.of());
  }

  /** Asked once, when the job is submitted, so that a later deletion stops the job again. */
  private Map<TopicPartition, Long> firstOffsets() throws Unusable, InterruptedException {
    try (Admin admin = Admin.create(properties)) {
      var topic = admin.describeTopics(List.of(clicks)).allTopicNames().get().get(clicks);
      Map<TopicPartition, OffsetSpec> wanted = new HashMap<>();
      for (var partition : topic.partitions()) {
        wanted.put(new TopicPartition(clicks, partition.partition()), OffsetSpec.earliest());
      }
      Map<TopicPartition, Long> offsets = new HashMap<>();
      admin
          .listOffsets(wanted)
          .all()
          .get()
          .forEach((key, first) -> offsets.put(key, first.offset()));
      return offsets;
    } catch (ExecutionException failure) {
      throw new Unusable("can't find where the topic " + clicks + " begins: " + failure.getCause());
    }
  }

  Sink<Tuple2<String, String>> totals() {
    return sink(
        "totals",
        totals,
        (topic, total) -> new ProducerRecord<>(topic, utf8(total.f0), utf8(total.f1)));
  }

  /** Gets clicks as they came, with the header "reason". */
  Sink<Click> side(String name) {
    return sink(
        name,
        clicks + "-" + name,
        (topic, click) -> {
          byte[] value = Arrays.copyOf(click.raw, Math.min(click.raw.length, LONGEST_SIDE_BYTES));
          ProducerRecord<byte[], byte[]> message = new ProducerRecord<>(topic, value);
          message.headers().add("reason", utf8(click.fault));
          return message;
        });
  }

  /**
   * A restart may count another copy of a click than before. The store keeps the largest total of
   * each key, so it must never see what was counted after the last checkpoint.
   *
   * <p>Without pooling, each checkpoint takes new transactional ids, which brokers keep for a week.
   */
  private <T> Sink<T> sink(String name, String topic, Encoder<T> encoder) {
    return new ResumableSink<>(
        KafkaSink.<T>builder()
            .setKafkaProducerConfig(properties)
            .setRecordSerializer(new ToTopic<>(topic, encoder))
            .setDeliveryGuarantee(DeliveryGuarantee.EXACTLY_ONCE)
            .setTransactionalIdPrefix("clickroll-" + clicks + "-" + totals + "-" + name)
            .setTransactionNamingStrategy(TransactionNamingStrategy.POOLING)
            .build());
  }

  private static byte[] utf8(String text) {
    return text.getBytes(StandardCharsets.UTF_8);
  }

  private interface Encoder<T> extends Serializable {
    ProducerRecord<byte[], byte[]> encode(String topic, T value);
  }

  /** A pooling sink asks for its topic, to find the transactions that a crash left open there. */
  private record ToTopic<T>(String topic, Encoder<T> encoder)
      implements KafkaRecordSerializationSchema<T>, KafkaDatasetFacetProvider {
    @Override
    public ProducerRecord<byte[], byte[]> serialize(T value, KafkaSinkContext context, Long time) {
      return encoder.encode(topic, value);
    }

    @Override
    public Optional<KafkaDatasetFacet> getKafkaDatasetFacet() {
      return Optional.of(
          new DefaultKafkaDatasetFacet(DefaultKafkaDatasetIdentifier.ofTopics(List.of(topic))));
    }
  }

  private static final class Messages implements KafkaRecordDeserializationSchema<Click> {
    private static final long serialVersionUID = 1;
    private final Config config;
    private transient ClickReader reader;

    Messages(Config config) {
      this.config = config;
    }

    @Override
    public void open(DeserializationSchema.InitializationContext context) {
      reader = new ClickReader(config);
    }

    @Override
    public void deserialize(ConsumerRecord<byte[], byte[]> message, Collector<Click> out) {
      if (message.value() == null) {
        return;
      }
      long now = System.currentTimeMillis();
      for (Click click : reader.read(message.value())) {
        click.written = (message.timestamp() > 0 ? Math.min(message.timestamp(), now) : now) / 1000;
        out.collect(click);
      }
    }

    @Override
    public TypeInformation<Click> getProducedType() {
      return TypeInformation.of(Click.class);
    }
  }
}
