package clickroll;

import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;

/** Which field a name or a dotted path in a click stands for, as ingest/parse/spelling.c has it. */
final class Spelling {
  private static final Map<String, List<String>> ALIASES =
      Map.of(
          "id", List.of("click_id", "impression_id"),
          "time", List.of("happened", "timestamp", "click_timestamp", "event_time"),
          "ad", List.of("ad_id"),
          "account", List.of("account_id"),
          "campaign", List.of("campaign_id"),
          "valid", List.of(),
          "invalid", List.of());

  private final Map<String, String> fields = new HashMap<>();
  private final Set<String> parents = new HashSet<>();

  /** What is put later wins. */
  Spelling(Config config) {
    Map<String, String> own = new HashMap<>();
    ALIASES.keySet().forEach(name -> own.put(plain(name), name));
    config.dimensions().forEach(dimension -> own.put(plain(dimension.name()), dimension.name()));
    config.measures().forEach(measure -> own.put(plain(measure.name()), measure.name()));
    ALIASES.forEach((field, names) -> names.forEach(name -> fields.put(plain(name), field)));
    fields.putAll(own);
    config.ignored().forEach(name -> fields.remove(plain(name)));
    config.fields().forEach((field, path) -> rename(own.get(plain(field)), plain(path)));
  }

  private void rename(String field, String path) {
    if (field != null) {
      fields.put(path, field);
      for (int dot = path.indexOf('.'); dot >= 0; dot = path.indexOf('.', dot + 1)) {
        parents.add(path.substring(0, dot));
      }
    }
  }

  /** Names match whatever their case, spaces, _ and -. */
  static String plain(String name) {
    return name.replace("_", "").replace("-", "").replace(" ", "").toLowerCase(Locale.ROOT);
  }

  /** Null if it is no field's. */
  String field(String plainPath) {
    return fields.get(plainPath);
  }

  boolean hasFieldsUnder(String plainPath) {
    return parents.contains(plainPath);
  }
}
