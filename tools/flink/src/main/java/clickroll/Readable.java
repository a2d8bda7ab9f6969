package clickroll;

import org.apache.flink.api.common.accumulators.LongCounter;
import org.apache.flink.api.common.functions.OpenContext;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.metrics.Counter;
import org.apache.flink.streaming.api.functions.ProcessFunction;
import org.apache.flink.util.Collector;
import org.apache.flink.util.OutputTag;

/** Lets through the clicks that could be read. */
final class Readable extends ProcessFunction<Click, Click> {
  static final OutputTag<Click> UNREADABLE =
      new OutputTag<>("unreadable", TypeInformation.of(Click.class));
  private static final long serialVersionUID = 1;

  private transient Counter metric;
  private transient LongCounter total;

  @Override
  public void open(OpenContext context) {
    metric = getRuntimeContext().getMetricGroup().counter("unreadableClicks");
    total = getRuntimeContext().getLongCounter(UNREADABLE.getId());
  }

  @Override
  public void processElement(Click click, Context context, Collector<Click> out) {
    if (click.fault == null) {
      out.collect(click);
    } else {
      metric.inc();
      total.add(1);
      context.output(UNREADABLE, click);
    }
  }
}
