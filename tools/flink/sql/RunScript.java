import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.table.api.TableEnvironment;

/** Runs the Flink SQL in its argument on a local cluster, for the test of the manual's recipe. */
final class RunScript {
  /** Only Flink's SQL client understands SET; a TableEnvironment doesn't. */
  private static final Pattern SET = Pattern.compile("SET '(.*)' = '(.*)'");

  public static void main(String[] args) throws Exception {
    Configuration settings = new Configuration();
    settings.setString("parallelism.default", "1");
    settings.setString("rest.bind-address", "127.0.0.1");
    settings.setString("jobmanager.bind-host", "127.0.0.1");
    TableEnvironment tables = TableEnvironment.create(settings);
    for (String statement : args[0].split(";\n")) {
      Matcher set = SET.matcher(statement.strip());
      if (set.matches()) {
        tables.getConfig().set(set.group(1), set.group(2));
      } else {
        tables.executeSql(statement).await();
      }
    }
  }
}
