package clickroll;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.File;
import java.io.IOException;
import java.io.Serializable;
import java.time.DateTimeException;
import java.time.ZoneId;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** What the job needs of the server's config. */
record Config(
    List<String> dimensions,
    List<String> measures,
    Map<String, String> fields,
    List<String> ignored,
    Times times,
    String brokers,
    String topic)
    implements Serializable {

  /** With a null path, the defaults. */
  static Config load(String path) throws Unusable {
    ObjectMapper mapper = new ObjectMapper();
    try {
      JsonNode json = path == null ? mapper.createObjectNode() : mapper.readTree(new File(path));
      Map<String, String> fields = new HashMap<>();
      json.path("fields")
          .properties()
          .forEach(field -> fields.put(field.getKey(), field.getValue().asText()));
      return new Config(
          json.has("dimensions") ? texts(json.get("dimensions")) : List.of("country", "device"),
          texts(json.path("measures")),
          fields,
          texts(json.path("ignore")),
          new Times(
              ZoneId.of(json.path("input_tz").asText("UTC")), json.path("date_order").asText("")),
          json.at("/kafka/brokers").textValue(),
          json.at("/kafka/topic").textValue());
    } catch (IOException | DateTimeException failure) {
      throw new Unusable("config " + path + ": " + failure.getMessage());
    }
  }

  private static List<String> texts(JsonNode list) {
    List<String> texts = new ArrayList<>();
    list.forEach(item -> texts.add(item.asText()));
    return texts;
  }
}
