package clickroll;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.PipelineOptions;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

/** The command line. A flag that nothing takes is an error. */
final class Flags {
  final List<String> words = new ArrayList<>();
  private final Map<String, List<String>> values = new HashMap<>();
  private final Configuration settings = new Configuration();

  Flags(List<String> args) throws Unusable {
    for (Iterator<String> rest = args.iterator(); rest.hasNext(); ) {
      String arg = rest.next();
      String[] halves = arg.split("=", 2);
      if (arg.startsWith("-D") && halves.length == 2) {
        settings.setString(halves[0].substring(2), halves[1]);
      } else if (!arg.startsWith("-")) {
        words.add(arg);
      } else if (halves.length == 2 || rest.hasNext()) {
        values
            .computeIfAbsent(halves[0], name -> new ArrayList<>())
            .add(halves.length == 2 ? halves[1] : rest.next());
      } else {
        throw new Unusable(arg + " needs a value");
      }
    }
  }

  /** The last value, if the flag was repeated. */
  String take(String name, String usual) {
    List<String> given = takeAll(name);
    return given.isEmpty() ? usual : given.get(given.size() - 1);
  }

  List<String> takeAll(String name) {
    List<String> given = values.remove(name);
    return given == null ? List.of() : given;
  }

  String require(String name, String usual) throws Unusable {
    String value = take(name, usual);
    if (value == null) {
      throw new Unusable(name + " is missing; try --help");
    }
    return value;
  }

  void checkAllTaken() throws Unusable {
    if (!values.isEmpty()) {
      throw new Unusable("there is no flag " + values.keySet().iterator().next() + " here");
    }
  }

  /** Without generic types, all state is in Flink's own formats, which survive an upgrade. */
  StreamExecutionEnvironment environment() {
    return StreamExecutionEnvironment.getExecutionEnvironment(
        settings.set(PipelineOptions.GENERIC_TYPES, false));
  }
}
