package clickroll;

import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonPointer;
import com.fasterxml.jackson.core.JsonToken;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.nio.charset.StandardCharsets;
import java.util.Base64;
import java.util.HashMap;
import java.util.Map;

/**
 * The values that a Kafka Connect message's schema says are decimals in base64, each with its
 * scale. They are read as ingest/parse/json/connect_decimals.c reads them.
 */
record ConnectDecimals(Map<JsonPointer, String> scales) {
  static final ConnectDecimals NONE = new ConnectDecimals(Map.of());
  private static final String TYPE = "org.apache.kafka.connect.data.Decimal";
  private static final int LONGEST_BASE64 = 44;
  private static final ObjectMapper MAPPER = new ObjectMapper();

  static ConnectDecimals in(byte[] object) throws IOException {
    Map<JsonPointer, String> scales = new HashMap<>();
    if (new String(object, StandardCharsets.ISO_8859_1).contains(TYPE)) {
      collect(MAPPER.readTree(object).path("schema"), JsonPointer.compile("/payload"), scales);
    }
    return new ConnectDecimals(scales);
  }

  private static void collect(JsonNode schema, JsonPointer place, Map<JsonPointer, String> scales) {
    if (TYPE.equals(schema.path("name").asText())) {
      scales.put(place, schema.at("/parameters/scale").asText());
    }
    for (JsonNode field : schema.path("fields")) {
      collect(field, place.appendProperty(field.path("field").asText()), scales);
    }
  }

  /** The parser's current value. Unless there are no decimals, it began at the message's brace. */
  Cell cell(JsonParser parser) throws IOException {
    boolean mayBeDecimal = !scales.isEmpty() && parser.hasToken(JsonToken.VALUE_STRING);
    String scale = mayBeDecimal ? scales.get(parser.getParsingContext().pathAsPointer()) : null;
    return scale == null
        ? new Cell(parser.currentToken(), parser.getText())
        : decode(parser.getText(), scale);
  }

  /** A broken one passes for an array, which no id, time, dimension or measure accepts. */
  private static Cell decode(String base64, String scale) {
    Cell broken =
        new Cell(JsonToken.START_ARRAY, "a broken or overlong Kafka Connect decimal: " + base64);
    if (base64.length() > LONGEST_BASE64 || !scale.matches("-?\\d\\d?")) {
      return broken;
    }
    try {
      byte[] bytes = Base64.getDecoder().decode(base64);
      BigDecimal number = new BigDecimal(new BigInteger(bytes), Integer.parseInt(scale));
      return Base64.getEncoder().encodeToString(bytes).equals(base64)
          ? new Cell(JsonToken.VALUE_NUMBER_FLOAT, number.toPlainString())
          : broken;
    } catch (IllegalArgumentException notBase64) {
      return broken;
    }
  }
}
