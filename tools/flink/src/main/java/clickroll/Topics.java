package clickroll;

import java.io.IOException;
import java.io.Reader;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Properties;
import org.apache.flink.api.common.serialization.DeserializationSchema;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.connector.base.DeliveryGuarantee;
import org.apache.flink.connector.kafka.sink.KafkaRecordSerializationSchema;
import org.apache.flink.connector.kafka.sink.KafkaSink;
import org.apache.flink.connector.kafka.source.KafkaSource;
import org.apache.flink.connector.kafka.source.enumerator.initializer.OffsetsInitializer;
import org.apache.flink.connector.kafka.source.reader.deserializer.KafkaRecordDeserializationSchema;
import org.apache.flink.util.Collector;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.producer.ProducerRecord;

/** The job's ends in Kafka. */
final class Topics {
  /** A message that the broker refused would stop the job for good. The archive has it whole. */
  private static final int LONGEST_SIDE_BYTES = 500_000;

  private final Properties properties = new Properties();
  private final String clicks;
  private final String totals;

  Topics(Flags flags, Config config) throws Unusable {
    clicks = flags.take("--clicks-topic", "clicks");
    totals = flags.require("--totals-topic", config.topic());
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

  KafkaSource<Click> clicks(Config config) {
    return KafkaSource.<Click>builder()
        .setProperties(properties)
        .setTopics(clicks)
        .setGroupId("clickroll-flink-" + totals)
        .setStartingOffsets(OffsetsInitializer.earliest())
        .setDeserializer(new Messages(config))
        .build();
  }

  KafkaSink<Tuple2<String, String>> totals() {
    String topic = totals;
    return sink(
        "totals",
        (total, context, time) -> new ProducerRecord<>(topic, utf8(total.f0), utf8(total.f1)));
  }

  /** Gets clicks as they came, with the header "reason". */
  KafkaSink<Click> side(String name) {
    String topic = clicks + "-" + name;
    return sink(
        name,
        (click, context, time) -> {
          byte[] value = Arrays.copyOf(click.raw, Math.min(click.raw.length, LONGEST_SIDE_BYTES));
          ProducerRecord<byte[], byte[]> message = new ProducerRecord<>(topic, value);
          message.headers().add("reason", utf8(click.fault));
          return message;
        });
  }

  /**
   * A restart may count another copy of a click than before. The store keeps the largest total of
   * each key, so it must never see what was counted after the last checkpoint.
   */
  private <T> KafkaSink<T> sink(String name, KafkaRecordSerializationSchema<T> writer) {
    return KafkaSink.<T>builder()
        .setKafkaProducerConfig(properties)
        .setRecordSerializer(writer)
        .setDeliveryGuarantee(DeliveryGuarantee.EXACTLY_ONCE)
        .setTransactionalIdPrefix("clickroll-" + clicks + "-" + totals + "-" + name)
        .build();
  }

  private static byte[] utf8(String text) {
    return text.getBytes(StandardCharsets.UTF_8);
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
