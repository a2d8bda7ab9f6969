package clickroll;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.Serializable;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * The config's `events`: what each kind of record adds 1 to. Without that key there is one kind, a
 * click, and its name is empty. `clickName` is the kind that a collector gives to a redirect.
 */
record Events(Map<String, Kind> kinds, String clickName) implements Serializable {
  private static final int MOST_KINDS = 64;
  private static final Kind PLAIN_CLICK = new Kind(true, Set.of());

  /** `measures` are positions in the config's list. */
  record Kind(boolean isClick, Set<Integer> measures) implements Serializable {}

  static Events of(JsonNode json, List<Measure> measures) throws Unusable {
    if (json.isMissingNode() || json.isNull()) {
      return new Events(Map.of("", PLAIN_CLICK), "");
    }
    if (!json.isObject() || json.isEmpty() || json.size() > MOST_KINDS) {
      throw new Unusable(
          "events must be an object of 1 to 64 kinds, such as {\"tap\":[\"click\"]}");
    }
    Map<String, Kind> kinds = new LinkedHashMap<>();
    for (var member : json.properties()) {
      kinds.put(member.getKey(), readKind(member.getKey(), member.getValue(), measures));
    }
    String clickName = findClickName(kinds);
    if (!kinds.computeIfAbsent(clickName, name -> PLAIN_CLICK).isClick()) {
      throw new Unusable("events: redirect must add to click, since no other kind is just a click");
    }
    return new Events(kinds, clickName);
  }

  private static Kind readKind(String name, JsonNode list, List<Measure> measures) throws Unusable {
    if (name.isEmpty() || !list.isArray()) {
      throw new Unusable("events: \"" + name + "\" must be a name, with a list of what it adds to");
    }
    List<String> names = measures.stream().map(Measure::name).toList();
    boolean isClick = false;
    Set<Integer> positions = new HashSet<>();
    for (JsonNode item : list) {
      if ("click".equals(item.textValue())) {
        isClick = true;
      } else if (names.contains(item.asText())) {
        positions.add(names.indexOf(item.asText()));
      } else {
        throw new Unusable("events: " + name + ": " + item + " is neither click nor a measure");
      }
    }
    return new Kind(isClick, positions);
  }

  private static String findClickName(Map<String, Kind> kinds) {
    if (kinds.containsKey("click") && kinds.get("click").isClick()) {
      return "click";
    }
    return kinds.keySet().stream()
        .filter(name -> PLAIN_CLICK.equals(kinds.get(name)))
        .findFirst()
        .orElse("redirect");
  }

  boolean areConfigured() {
    return !clickName.isEmpty();
  }

  Kind kindOf(Click click) {
    return kinds.get(click.event);
  }

  /** The place of its kind in the config. */
  int position(Click click) {
    return List.copyOf(kinds.keySet()).indexOf(click.event);
  }

  /** One that adds nothing makes no row, and has no say in its ad's owner. */
  boolean addsAnything(Click click) {
    Kind kind = kindOf(click);
    return kind.isClick() || !click.invalid && !kind.measures().isEmpty();
  }

  /**
   * Equal for repeats, and for no others. A plain click's is its bare id, so that a job which
   * resumes with `events` newly set still knows the clicks that it has seen.
   */
  String identity(Click click) {
    return click.event.equals(clickName) ? click.spread : click.spread + "\n" + click.event;
  }
}
