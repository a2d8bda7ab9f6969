package clickroll;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.Serializable;
import java.nio.file.Path;
import java.util.List;

/**
 * The config's `rules`. A key that isn't set is null, except that `dimension`, which is a position
 * among the dimensions, is then -1. `agents`, `networks` and `verdicts` are absolute paths.
 */
record Rules(
    Long minDelayMs, String agents, String networks, Long perMinute, String verdicts, int dimension)
    implements Serializable {
  private static final List<String> KEYS =
      List.of(
          "version", "min_delay_ms", "agents", "networks", "per_minute", "verdicts", "dimension");

  static Rules of(JsonNode json, String configPath, List<Dimension> dimensions) throws Unusable {
    if (!json.isObject() && !json.isMissingNode() && !json.isNull()) {
      throw new Unusable("rules must be an object");
    }
    for (var member : json.properties()) {
      if (!KEYS.contains(member.getKey())) {
        throw new Unusable(
            "rules: there is no key \"" + member.getKey() + "\", only " + String.join(", ", KEYS));
      }
    }
    return new Rules(
        readNumber(json, "min_delay_ms"),
        readPath(json, "agents", "a file", configPath),
        readPath(json, "networks", "a file", configPath),
        readNumber(json, "per_minute"),
        readPath(json, "verdicts", "a directory", configPath),
        readDimension(json, dimensions));
  }

  private static Long readNumber(JsonNode json, String key) throws Unusable {
    if (!json.hasNonNull(key)) {
      return null;
    }
    JsonNode value = json.get(key);
    if (!value.isIntegralNumber() || !value.canConvertToLong() || value.longValue() < 1) {
      throw new Unusable("rules." + key + " must be a whole number from 1 up, not " + value);
    }
    return value.longValue();
  }

  /** A relative path starts at the config's own folder. */
  private static String readPath(JsonNode json, String key, String what, String configPath)
      throws Unusable {
    if (!json.hasNonNull(key)) {
      return null;
    }
    String path = json.get(key).textValue();
    if (path == null || path.isEmpty()) {
      throw new Unusable("rules." + key + " must be the path of " + what);
    }
    return Path.of(configPath).toAbsolutePath().resolveSibling(path).toString();
  }

  private static int readDimension(JsonNode json, List<Dimension> dimensions) throws Unusable {
    JsonNode name = json.path("dimension");
    int position = dimensions.stream().map(Dimension::name).toList().indexOf(name.asText());
    if (position < 0 && json.hasNonNull("dimension")) {
      throw new Unusable("rules.dimension must name one of the dimensions, not " + name);
    }
    return json.hasNonNull("dimension") ? position : -1;
  }
}
