package clickroll;

import clickroll.Spelling.Trait;
import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.StringJoiner;
import java.util.concurrent.ThreadLocalRandom;

/** Reads the clicks in a message or a line: one JSON object, several, or an array of them. */
final class ClickReader {
  private static final int CONFLUENT_PREFIX_BYTES = 5;

  /** Logs write a dash for no value. As an id, it would make all such clicks one. */
  private static final Set<String> DASHES = Set.of("-", "--", "---", "–", "—");

  /** A collector starts a click so if the config's `fields` or `ignore` would misread it. */
  private static final byte[] STANDARD_MARK =
      "{\"standard_names\":true,".getBytes(StandardCharsets.UTF_8);

  private final JsonFactory factory =
      JsonFactory.builder().disable(JsonFactory.Feature.CHARSET_DETECTION).build();
  private final Config config;
  private final Spelling configured;
  private final Spelling standard;

  /** Whichever of the two is for the object in hand. */
  private Spelling spelling;

  /** The object in hand: each field's values, of which there are several if it came again. */
  private final Map<String, List<Cell>> cells = new HashMap<>();

  /** The same by path, for the names in the config's `fields`. */
  private final Map<String, List<Cell>> mapped = new HashMap<>();

  private final List<String> kindLike = new ArrayList<>();
  private boolean hasSchema;
  private ConnectDecimals decimals;

  ClickReader(Config config) {
    this.config = config;
    configured = new Spelling(config, false);
    standard = new Spelling(config, true);
  }

  /** What can't be read comes back with a fault. */
  List<Click> read(byte[] message) {
    byte[] json = unwrap(message);
    List<Click> clicks = new ArrayList<>();
    int done = 0;
    try (JsonParser parser = factory.createParser(json)) {
      StandardCharsets.UTF_8.newDecoder().decode(ByteBuffer.wrap(json));
      for (JsonToken token = parser.nextToken(); token != null; token = parser.nextToken()) {
        if (token == JsonToken.START_OBJECT) {
          clicks.add(readObject(parser, json));
          done = (int) parser.currentLocation().getByteOffset();
        } else if (token.isScalarValue()) {
          throw new IOException("it is not an object");
        }
      }
    } catch (IOException broken) {
      Click rest = new Click();
      rest.raw = done == 0 ? message : Arrays.copyOfRange(json, done, json.length);
      rest.fault =
          "not JSON in UTF-8: "
              + String.valueOf(broken.getMessage()).lines().findFirst().orElse("");
      clicks.add(rest);
    }
    return clicks;
  }

  private static byte[] unwrap(byte[] message) {
    boolean hasPrefix = message.length > CONFLUENT_PREFIX_BYTES && message[0] == 0;
    boolean hasMark = message.length > 2 && message[0] == (byte) 0xEF && message[1] == (byte) 0xBB;
    return hasPrefix || hasMark
        ? Arrays.copyOfRange(message, hasPrefix ? CONFLUENT_PREFIX_BYTES : 3, message.length)
        : message;
  }

  private Click readObject(JsonParser parser, byte[] json) throws IOException {
    int begin = (int) parser.currentTokenLocation().getByteOffset();
    int markEnd = Math.min(begin + STANDARD_MARK.length, json.length);
    boolean isMarked = Arrays.equals(json, begin, markEnd, STANDARD_MARK, 0, STANDARD_MARK.length);
    spelling = isMarked ? standard : configured;
    readCells(parser, ConnectDecimals.NONE);
    Click click = new Click();
    click.isObject = true;
    click.raw = Arrays.copyOfRange(json, begin, (int) parser.currentLocation().getByteOffset());
    if (hasSchema) {
      rereadDecimals(click.raw);
    }
    spelling.mappings().forEach(this::applyMapping);
    try {
      fill(click);
    } catch (Unusable wrong) {
      click.fault = wrong.getMessage();
    }
    return click;
  }

  private void readCells(JsonParser parser, ConnectDecimals known) throws IOException {
    cells.clear();
    mapped.clear();
    kindLike.clear();
    hasSchema = false;
    decimals = known;
    readMembers(parser, "", true);
  }

  /** The schema may follow the payload, so a click that has decimals is read twice. */
  private void rereadDecimals(byte[] object) throws IOException {
    ConnectDecimals found = ConnectDecimals.in(object);
    if (!found.scales().isEmpty()) {
      try (JsonParser parser = factory.createParser(object)) {
        parser.nextToken();
        readCells(parser, found);
      }
    }
  }

  /** Mapped names that have values win over built-in ones. With only some, the field is missing. */
  private void applyMapping(String field, List<String> paths) {
    List<List<Cell>> parts = paths.stream().filter(mapped::containsKey).map(mapped::get).toList();
    if (parts.size() == paths.size()) {
      cells.put(field, parts.size() == 1 ? parts.get(0) : List.of(join(parts)));
    } else if (!parts.isEmpty()) {
      cells.remove(field);
    }
  }

  /** A part that is an object or an array stands for the whole, so that it is refused. */
  private static Cell join(List<List<Cell>> parts) {
    StringJoiner text = new StringJoiner(" ");
    for (List<Cell> part : parts) {
      if (part.get(0).kind().isStructStart()) {
        return part.get(0);
      }
      text.add(part.get(0).text());
    }
    return new Cell(JsonToken.VALUE_STRING, text.toString());
  }

  private void readMembers(JsonParser parser, String prefix, boolean isOutermost)
      throws IOException {
    while (parser.nextToken() == JsonToken.FIELD_NAME) {
      String path = prefix + Spelling.plain(parser.currentName());
      String field = spelling.field(path);
      JsonToken kind = parser.nextToken();
      hasSchema |= isOutermost && "schema".equals(path);
      boolean mayHoldFields =
          kind == JsonToken.START_OBJECT && (field == null || spelling.isTrait(field));
      if (mayHoldFields && spelling.hasFieldsUnder(path)) {
        readMembers(parser, path + ".", false);
      } else if (mayHoldFields && isOutermost && "payload".equals(path)) {
        readMembers(parser, "", false);
      } else {
        keepValue(field, path, parser);
        noteKindLike(spelling.kindLike(path), parser);
        parser.skipChildren();
      }
    }
  }

  /** A null or empty value is as none. */
  private void keepValue(String field, String path, JsonParser parser) throws IOException {
    boolean isMapped = spelling.isMapped(path);
    if (field == null && !isMapped || parser.hasToken(JsonToken.VALUE_NULL)) {
      return;
    }
    Cell cell = decimals.cell(parser);
    if (field != null && !cell.text().isEmpty()) {
      cells.computeIfAbsent(field, name -> new ArrayList<>()).add(cell);
    }
    if (isMapped && !cell.text().isEmpty()) {
      mapped.computeIfAbsent(path, name -> new ArrayList<>()).add(cell);
    }
  }

  private void noteKindLike(String name, JsonParser parser) throws IOException {
    String value = name == null ? "" : new Cell(parser.currentToken(), parser.getText()).asText();
    if (!value.isEmpty()) {
      kindLike.add(name + "=" + value);
    }
  }

  private void fill(Click click) throws Unusable {
    click.ad = get("ad", Cell::asId, "");
    Instant time = get("time", cell -> config.times().parseInClick(cell.trimmed()), null);
    if (click.ad.isEmpty() || time == null) {
      throw new Unusable("the click has no " + (click.ad.isEmpty() ? "ad" : "time"));
    }
    click.seconds = time.getEpochSecond();
    click.nanos = time.getNano();
    String id = get("id", Cell::asId, "");
    click.id = DASHES.contains(id) ? "" : id;
    click.spread = click.id.isEmpty() ? standIn() : click.id;
    click.account = get("account", Cell::asId, "");
    click.campaign = get("campaign", Cell::asId, "");
    click.invalid = get("invalid", Cell::asTruth, !get("valid", Cell::asTruth, true));
    if (get("valid", Cell::asTruth, !click.invalid) == click.invalid) {
      throw new Unusable("valid and invalid contradict each other");
    }
    click.values = new String[config.dimensions().size()];
    for (int d = 0; d < click.values.length; d++) {
      click.values[d] = get(config.dimensions().get(d).name(), Cell::asValue, "");
    }
    click.measures = new long[config.measures().size()];
    for (int m = 0; m < click.measures.length; m++) {
      Measure measure = config.measures().get(m);
      click.measures[m] = get(measure.name(), measure::read, 0L);
    }
    click.event = config.events().areConfigured() ? event() : "";
    click.evidence = evidence();
  }

  private String event() throws Unusable {
    String event = text(Trait.EVENT);
    List<Cell> given = cells.getOrDefault(spelling.sources(Trait.EVENT).get(0), List.of());
    if (given.stream().map(Cell::asText).distinct().count() > 1) {
      throw new Unusable("event is given twice, with different values");
    }
    if (event.isEmpty()) {
      throw new Unusable("the record has no event");
    }
    if (!config.events().kinds().containsKey(event)) {
      throw new Unusable(String.format("event \"%.140s\" is not in the config's events", event));
    }
    return event;
  }

  private Evidence evidence() {
    Evidence evidence = new Evidence();
    evidence.reason = text(Trait.REASON);
    evidence.shown = text(Trait.SHOWN);
    evidence.agent = text(Trait.AGENT);
    evidence.ip = text(Trait.IP);
    evidence.viewer = text(Trait.VIEWER);
    evidence.inDataCentre = text(Trait.IN_DATA_CENTRE);
    evidence.kindLike = kindLike.toArray(String[]::new);
    return evidence;
  }

  /** Empty if it is absent. If it is given twice, the first counts. */
  private String text(Trait trait) {
    for (String field : spelling.sources(trait)) {
      String text = cells.containsKey(field) ? cells.get(field).get(0).asText() : "";
      if (!text.isEmpty()) {
        return text;
      }
    }
    return "";
  }

  /** No id has a control character. */
  private static String standIn() {
    ThreadLocalRandom random = ThreadLocalRandom.current();
    return "\n" + Long.toHexString(random.nextLong()) + Long.toHexString(random.nextLong());
  }

  private interface Reading<T> {
    T of(Cell cell) throws Unusable;
  }

  private <T> T get(String field, Reading<T> reading, T absent) throws Unusable {
    T found = null;
    for (Cell cell : cells.getOrDefault(field, List.of())) {
      try {
        T value = reading.of(cell);
        if (found != null && !found.equals(value)) {
          throw new Unusable("is given twice, with different values");
        }
        found = value;
      } catch (Unusable wrong) {
        throw new Unusable(
            String.format("%s \"%.140s\" %s", field, cell.text(), wrong.getMessage()));
      }
    }
    return found == null ? absent : found;
  }
}
