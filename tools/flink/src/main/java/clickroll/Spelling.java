package clickroll;

import java.util.EnumMap;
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
  private static final List<String> KIND_LIKE =
      List.of("event", "event_type", "type", "click", "clicked", "is_click");

  /** A field that only events and rules read. A dimension or a measure may take its names. */
  enum Trait {
    EVENT("event"),
    REASON("reason"),
    SHOWN("shown"),
    AGENT("agent", "user_agent"),
    IP("ip"),
    VIEWER("viewer", "viewer_hash"),
    IN_DATA_CENTRE("in_data_centre");

    private final List<String> names;

    /** Its name as a field, which no column's can be. */
    private final String field;

    Trait(String... names) {
      this.names = List.of(names);
      field = "." + names[0];
    }
  }

  private final Map<String, String> fields = new HashMap<>();
  private final Map<String, List<String>> mappings = new HashMap<>();
  private final Set<String> mappedPaths = new HashSet<>();
  private final Set<String> parents = new HashSet<>();
  private final Map<String, String> kindLike = new HashMap<>();
  private final Set<String> traits = new HashSet<>();
  private final Map<Trait, List<String>> sources = new EnumMap<>(Trait.class);

  /** What is put later wins. With `isStandard`, the config's `fields` and `ignore` don't apply. */
  Spelling(Config config, boolean isStandard) {
    Map<String, String> own = new HashMap<>();
    for (Trait trait : Trait.values()) {
      trait.names.forEach(name -> own.put(plain(name), trait.field));
      traits.add(trait.field);
      sources.put(trait, sourcesOf(trait, config));
    }
    ALIASES.keySet().forEach(name -> own.put(plain(name), name));
    config.dimensions().forEach(dimension -> own.put(plain(dimension.name()), dimension.name()));
    config.measures().forEach(measure -> own.put(plain(measure.name()), measure.name()));
    ALIASES.forEach((field, names) -> names.forEach(name -> fields.put(plain(name), field)));
    fields.putAll(own);
    if (!config.events().areConfigured()) {
      KIND_LIKE.forEach(name -> kindLike.put(plain(name), name));
    }
    if (!isStandard) {
      config.ignored().forEach(name -> ignore(plain(name)));
      config.fields().forEach((field, names) -> map(own.get(plain(field)), names));
    }
    kindLike.keySet().removeIf(path -> field(path) != null && !isTrait(field(path)));
  }

  private static List<String> sourcesOf(Trait trait, Config config) {
    for (String name : trait.names) {
      for (Dimension dimension : config.dimensions()) {
        if (plain(dimension.name()).equals(plain(name))) {
          return List.of(trait.field, dimension.name());
        }
      }
    }
    return List.of(trait.field);
  }

  private void ignore(String path) {
    fields.remove(path);
    kindLike.remove(path);
  }

  /** A name that is one of several keeps any meaning of its own. */
  private void map(String field, List<String> names) {
    if (field == null) {
      return;
    }
    List<String> paths = names.stream().map(Spelling::plain).toList();
    if (paths.size() == 1) {
      fields.put(paths.get(0), field);
    }
    mappings.put(field, paths);
    for (String path : paths) {
      mappedPaths.add(path);
      kindLike.remove(path);
      for (int dot = path.indexOf('.'); dot >= 0; dot = path.indexOf('.', dot + 1)) {
        parents.add(path.substring(0, dot));
      }
    }
  }

  /** The plain paths that the config's `fields` gives for each field. */
  Map<String, List<String>> mappings() {
    return mappings;
  }

  boolean isMapped(String plainPath) {
    return mappedPaths.contains(plainPath);
  }

  /** Names match whatever their case, spaces, _ and -. */
  static String plain(String name) {
    return name.replace("_", "").replace("-", "").replace(" ", "").toLowerCase(Locale.ROOT);
  }

  /** Null if it is no field's. */
  String field(String plainPath) {
    return fields.get(plainPath);
  }

  boolean isTrait(String field) {
    return traits.contains(field);
  }

  /** The fields that can give a trait its value: its own, and then a dimension of its name. */
  List<String> sources(Trait trait) {
    return sources.get(trait);
  }

  /** Without `events`, the usual spelling of a name that suggests kinds of record; else null. */
  String kindLike(String plainPath) {
    return kindLike.get(plainPath);
  }

  boolean hasFieldsUnder(String plainPath) {
    return parents.contains(plainPath);
  }
}
