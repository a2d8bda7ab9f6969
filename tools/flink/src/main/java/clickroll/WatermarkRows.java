package clickroll;

import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.streaming.api.operators.AbstractStreamOperator;
import org.apache.flink.streaming.api.operators.OneInputStreamOperator;
import org.apache.flink.streaming.api.watermark.Watermark;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;

/** Tells the store of each minute that every subtask has closed. There must be just one of it. */
final class WatermarkRows extends AbstractStreamOperator<Tuple2<String, String>>
    implements OneInputStreamOperator<Tuple2<String, String>, Tuple2<String, String>> {
  private static final long serialVersionUID = 1;

  private long toldMs;

  @Override
  public void processElement(StreamRecord<Tuple2<String, String>> element) {
    output.collect(element);
  }

  @Override
  public void processWatermark(Watermark mark) throws Exception {
    long closedMs = (mark.getTimestamp() + 1) / 60_000 * 60_000;
    if (closedMs > toldMs && !mark.equals(Watermark.MAX_WATERMARK)) {
      toldMs = closedMs;
      output.collect(new StreamRecord<>(Tuple2.of("watermark", Rows.watermark(closedMs))));
    }
    super.processWatermark(mark);
  }
}
