package clickroll;

import com.fasterxml.jackson.core.JsonToken;
import java.math.BigDecimal;
import java.math.RoundingMode;
import java.nio.charset.StandardCharsets;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** One JSON value, and what it is as an id, a dimension's value, a truth, a count or an amount. */
record Cell(JsonToken kind, String text) {
  private static final int LONGEST_BYTES = 128;
  private static final BigDecimal LARGEST_COUNT = BigDecimal.valueOf((1L << 48) - 1);
  private static final Pattern DIGITS = Pattern.compile("\\d+");
  private static final Pattern THROUGH_A_FLOAT = Pattern.compile("(0|[1-9]\\d*)\\.0+");
  private static final Pattern SHORTENED =
      Pattern.compile("\\d([.,]\\d+[Ee]\\+?|[.,]?[Ee]\\+)\\d+");
  private static final Pattern GROUPED = Pattern.compile("[1-9]\\d{0,2}(,\\d{3})+");
  private static final Pattern AMBIGUOUS_COMMA =
      Pattern.compile("[-+]?[1-9]\\d{0,2},\\d{3}([Ee].*)?");

  /** These look like currencies, but mean millions, cents or the like. */
  private static final String SCALE = "TSD|MIL|MIO|MLN|MRD|MLD|BLN|BIO|GBX|USX|ZAC|ILA|CTS";

  private static final String CURRENCY =
      "(?![A-Z]{0,3}[¢￠₥]|"
          + SCALE
          + ")(?:[A-Z]{0,3}\\p{Sc}|[A-Z]{3}|kr\\.?|zł|Kč|Ft|Fr\\.|lei|Rp|RM|円)";
  private static final Pattern CURRENCY_AT_AN_END =
      Pattern.compile("^" + CURRENCY + "\\h*|(?<!\\h)\\h*" + CURRENCY + "$");

  /** 1.234 has a decimal point, so digits with no marks of thousands are tried first. */
  private static final Pattern AMOUNT =
      Pattern.compile(
          "(?<sign>[-+]?)(?=[.,]?\\d)"
              + "(?<whole>\\d*|[1-9]\\d{0,2}(?<mark>[,. '\\u00a0\\u202f\\u2019])\\d{3}(\\k<mark>\\d{3}){0,5})"
              + "((?!\\k<mark>)[.,](?<fraction>\\d*))?"
              + "(?<exponent>([Ee][-+]?\\d{1,3})?)");

  String asId() throws Unusable {
    Matcher whole = THROUGH_A_FLOAT.matcher(text);
    String id = whole.matches() ? whole.group(1) : text;
    if (SHORTENED.matcher(id).matches()) {
      throw new Unusable("may have lost digits, as in a spreadsheet");
    }
    if (kind != JsonToken.VALUE_STRING && !DIGITS.matcher(id).matches()) {
      throw new Unusable("is not an id, which is a whole number from 0 up, or text");
    }
    if (id.chars().anyMatch(Character::isISOControl)) {
      throw new Unusable("holds a control character");
    }
    return checked(id);
  }

  /** The unknown value is empty. */
  String asValue() throws Unusable {
    if (kind.isStructStart()) {
      throw new Unusable("is not text");
    }
    return checked(asText());
  }

  /** Empty if the value is unknown, an object or an array. */
  String asText() {
    String value = trimmed();
    return kind.isStructStart() || "\\N".equals(value) || "null".equalsIgnoreCase(value)
        ? ""
        : value;
  }

  boolean asTruth() throws Unusable {
    Boolean truth = truth();
    if (truth == null) {
      throw new Unusable("is not true, false, 1 or 0");
    }
    return truth;
  }

  /** Null if it is neither true nor false. */
  Boolean truth() {
    return switch (text.toLowerCase(Locale.ROOT)) {
      case "true", "t", "1", "1.0" -> true;
      case "false", "f", "0", "0.0" -> false;
      default -> null;
    };
  }

  long asCount() throws Unusable {
    String digits = trimmed();
    try {
      BigDecimal count =
          new BigDecimal(GROUPED.matcher(digits).matches() ? digits.replace(",", "") : digits);
      if (count.signum() < 0 || count.compareTo(LARGEST_COUNT) > 0) {
        throw new Unusable("is not from 0 to 2^48 - 1");
      }
      return count.longValueExact();
    } catch (NumberFormatException | ArithmeticException notWhole) {
      throw new Unusable("is not a whole number");
    }
  }

  /**
   * The value times 10^decimals, rounded half to even. It may be written $1,234.5 or 1.234,5 EUR.
   */
  long asAmount(int decimals) throws Unusable {
    String written = CURRENCY_AT_AN_END.matcher(trimmed()).replaceFirst("");
    if (AMBIGUOUS_COMMA.matcher(written).matches()) {
      throw new Unusable("is ambiguous: the comma may mark thousands or decimals");
    }
    Matcher parts = AMOUNT.matcher(written);
    if (!parts.matches() || parts.group("mark") != null && !parts.group("exponent").isEmpty()) {
      throw new Unusable("is not a number");
    }
    String whole = parts.group("whole");
    String digits = parts.group("mark") == null ? whole : whole.replace(parts.group("mark"), "");
    String fraction = parts.group("fraction") == null ? "" : "." + parts.group("fraction");
    BigDecimal exact =
        new BigDecimal(parts.group("sign") + digits + fraction + parts.group("exponent"));
    BigDecimal scaled = exact.scaleByPowerOfTen(decimals).setScale(0, RoundingMode.HALF_EVEN);
    if (exact.signum() < 0 || scaled.compareTo(LARGEST_COUNT) > 0) {
      throw new Unusable(
          "is not from 0 to " + LARGEST_COUNT.movePointLeft(decimals).toPlainString());
    }
    return scaled.longValue();
  }

  /** Whether it may stand as the reason of an invalid click. */
  static boolean isReason(String text) {
    byte[] bytes = text.getBytes(StandardCharsets.UTF_8);
    return bytes.length > 0
        && bytes.length <= LONGEST_BYTES
        && text.chars().noneMatch(Character::isISOControl)
        && text.equals(new String(bytes, StandardCharsets.UTF_8));
  }

  String trimmed() {
    return trim(text);
  }

  static String trim(String text) {
    int begin = 0;
    int end = text.length();
    while (begin < end && isSpace(text.charAt(begin))) {
      begin++;
    }
    while (end > begin && isSpace(text.charAt(end - 1))) {
      end--;
    }
    return text.substring(begin, end);
  }

  private static boolean isSpace(char c) {
    return c == ' ' || c == '\t' || c == '\r' || c == '\n';
  }

  private static String checked(String text) throws Unusable {
    byte[] bytes = text.getBytes(StandardCharsets.UTF_8);
    if (bytes.length > LONGEST_BYTES) {
      throw new Unusable("is longer than 128 bytes");
    }
    if (!text.equals(new String(bytes, StandardCharsets.UTF_8))) {
      throw new Unusable("is not UTF-8");
    }
    return text;
  }
}
