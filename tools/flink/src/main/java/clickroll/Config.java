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
    List<Dimension> dimensions,
    List<Measure> measures,
    Map<String, List<String>> fields,
    List<String> ignored,
    Times times,
    String brokers,
    String topic,
    Events events,
    Rules rules)
    implements Serializable {

  /** With a null path, the defaults. */
  static Config load(String path) throws Unusable {
    ObjectMapper mapper = new ObjectMapper();
    try {
      JsonNode json = path == null ? mapper.createObjectNode() : mapper.readTree(new File(path));
      List<Dimension> dimensions = dimensions(json);
      List<Measure> measures = measures(json);
      return new Config(
          dimensions,
          measures,
          fields(json),
          texts(json.path("ignore")),
          new Times(
              ZoneId.of(json.path("input_tz").asText("UTC")), json.path("date_order").asText("")),
          json.at("/kafka/brokers").textValue(),
          json.at("/kafka/topic").textValue(),
          Events.of(json.path("events"), measures),
          Rules.of(json.path("rules"), path, dimensions));
    } catch (IOException | DateTimeException | Unusable failure) {
      throw new Unusable("config " + path + ": " + failure.getMessage());
    }
  }

  /** Each field's name in the clicks, or the several whose values are joined to make it. */
  private static Map<String, List<String>> fields(JsonNode json) throws Unusable {
    Map<String, List<String>> fields = new HashMap<>();
    for (var field : json.path("fields").properties()) {
      JsonNode given = field.getValue();
      List<String> names = given.isArray() ? texts(given) : List.of(given.asText());
      if (names.isEmpty() || names.contains("")) {
        throw new Unusable("fields: " + field.getKey() + " must be a name or a list of names");
      }
      fields.put(field.getKey(), names);
    }
    return fields;
  }

  private static List<Dimension> dimensions(JsonNode json) throws Unusable {
    if (!json.has("dimensions")) {
      return List.of(new Dimension("country"), new Dimension("device"));
    }
    List<Dimension> dimensions = new ArrayList<>();
    for (JsonNode column : columns(json, "dimensions")) {
      dimensions.add(Dimension.of(column));
    }
    return dimensions;
  }

  private static List<Measure> measures(JsonNode json) throws Unusable {
    List<Measure> measures = new ArrayList<>();
    for (JsonNode column : columns(json, "measures")) {
      measures.add(Measure.of(column));
    }
    return measures;
  }

  private static JsonNode columns(JsonNode json, String list) throws Unusable {
    if (json.hasNonNull(list) && !json.get(list).isArray()) {
      throw new Unusable(list + " must be a list");
    }
    return json.path(list);
  }

  /** A column is a name, or an object with a name and any of `keys`. */
  static String columnName(String list, JsonNode column, String... keys) throws Unusable {
    String name = (column.isObject() ? column.path("name") : column).textValue();
    if (name == null || name.isEmpty()) {
      throw new Unusable(list + ": " + column + " is neither a name nor an object with a name");
    }
    for (var member : column.properties()) {
      if (!"name".equals(member.getKey()) && !List.of(keys).contains(member.getKey())) {
        throw new Unusable(
            String.format(
                "%s: %s: there is no key \"%s\", only name, %s",
                list, name, member.getKey(), String.join(", ", keys)));
      }
    }
    return name;
  }

  private static List<String> texts(JsonNode list) {
    List<String> texts = new ArrayList<>();
    list.forEach(item -> texts.add(item.asText()));
    return texts;
  }
}
