package clickroll;

import java.io.Serializable;
import java.math.BigDecimal;
import java.math.RoundingMode;
import java.time.DateTimeException;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.time.format.ResolverStyle;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Reads a click's time, in the forms that docs/reference/input.md gives for programs' output. */
record Times(ZoneId zone, String dateOrder) implements Serializable {
  private static final Instant EARLIEST = Instant.parse("2000-01-01T00:00:00Z");
  private static final Instant TOO_LATE = Instant.parse("2100-01-01T00:00:00Z");
  private static final int LONGEST_LEAD_SECONDS = 3600;
  private static final BigDecimal LARGEST_SECONDS = BigDecimal.TEN.pow(11);
  private static final Pattern EPOCH = Pattern.compile("\\d{1,19}(\\.\\d{1,30})?");
  private static final Pattern COMPACT = Pattern.compile("20\\d{8}(\\d{2}|\\d{4}|\\d{7})?");
  private static final DateTimeFormatter COMPACT_IN_FULL =
      DateTimeFormatter.ofPattern("uuuuMMddHHmmssSSS").withResolverStyle(ResolverStyle.STRICT);
  private static final Pattern BARE_HOUR = Pattern.compile("[-/.\\d]+[Tt ]\\d\\d?");
  private static final Pattern WRITTEN =
      Pattern.compile(
          "(?<first>\\d{4}|\\d\\d?)[-/.](?<second>\\d\\d?)[-/.](?<third>\\d{4}|\\d\\d?)[Tt ]"
              + "(?<hour>\\d\\d?):(?<minute>\\d\\d)(:(?<seconds>\\d\\d)(\\.(?<fraction>\\d+))?)?"
              + " ?(?<utc>[Zz]|UTC|GMT)?(?<offset>[-+]\\d\\d(:?\\d\\d)?)?(\\[.*\\])?");

  static boolean isDate(String text) {
    return text.matches("\\d{4}-\\d\\d-\\d\\d");
  }

  /** A click may also have 2026-10-14 10, or 2026101410 with any minutes, seconds and millis. */
  Instant parseInClick(String text) throws Unusable {
    LocalDateTime compact = asCompact(text);
    Instant time =
        compact == null
            ? parse(BARE_HOUR.matcher(text).matches() ? text + ":00" : text)
            : compact.toInstant(offsetInZone(compact));
    if (time.isBefore(EARLIEST) || !time.isBefore(TOO_LATE)) {
      throw new Unusable("is not in the years 2000 to 2099");
    }
    return time;
  }

  /** Null unless it is a time with no separators, and unlikely as an epoch time. */
  private static LocalDateTime asCompact(String text) throws Unusable {
    if (!COMPACT.matcher(text).matches() || isLikely(fromEpoch(new BigDecimal(text)))) {
      return null;
    }
    try {
      return LocalDateTime.parse((text + "0000000").substring(0, 17), COMPACT_IN_FULL);
    } catch (DateTimeException notInTheCalendar) {
      if (text.length() != "2026101410".length()) {
        return null;
      }
    }
    throw new Unusable("is no date and hour, and lies in the future as an epoch time");
  }

  private static boolean isLikely(Instant time) {
    return !time.isBefore(EARLIEST)
        && !time.isAfter(Instant.now().plusSeconds(LONGEST_LEAD_SECONDS));
  }

  Instant parse(String text) throws Unusable {
    Instant time =
        EPOCH.matcher(text).matches() ? fromEpoch(new BigDecimal(text)) : fromWriting(text);
    if (time.isBefore(EARLIEST)) {
      throw new Unusable("is before 2000-01-01");
    }
    return time;
  }

  /** The unit is told by size. */
  private static Instant fromEpoch(BigDecimal count) {
    BigDecimal seconds = count;
    while (seconds.compareTo(LARGEST_SECONDS) >= 0) {
      seconds = seconds.movePointLeft(3);
    }
    BigDecimal nanos = seconds.remainder(BigDecimal.ONE).movePointRight(9);
    return Instant.ofEpochSecond(
        seconds.longValue(), nanos.setScale(0, RoundingMode.DOWN).longValue());
  }

  private Instant fromWriting(String text) throws Unusable {
    Matcher parts = WRITTEN.matcher(text);
    if (!parts.matches()) {
      throw new Unusable("is not a time such as 2026-10-14T10:00:00Z or 1791972000");
    }
    String fraction = parts.group("fraction") == null ? "" : parts.group("fraction");
    try {
      int nanos = Integer.parseInt((fraction + "000000000").substring(0, 9));
      LocalDateTime local =
          date(parts)
              .atTime(
                  number(parts, "hour"), number(parts, "minute"), number(parts, "seconds"), nanos);
      return local.toInstant(offset(parts, local));
    } catch (DateTimeException impossible) {
      throw new Unusable("is not a time in the calendar");
    }
  }

  private LocalDate date(Matcher parts) throws Unusable {
    int first = number(parts, "first");
    int second = number(parts, "second");
    int third = number(parts, "third");
    if (parts.group("first").length() == 4) {
      return LocalDate.of(first, second, third);
    }
    boolean shortYear = parts.group("third").length() < 4;
    boolean eitherWay = first <= 12 && second <= 12 && first != second;
    if (dateOrder.isEmpty() && (shortYear || eitherWay)) {
      throw new Unusable("is ambiguous; set date_order to dmy or mdy, or put the year first");
    }
    int year = shortYear ? 2000 + third : third;
    boolean dayFirst = dateOrder.isEmpty() ? first > 12 : "dmy".equals(dateOrder);
    return dayFirst ? LocalDate.of(year, second, first) : LocalDate.of(year, first, second);
  }

  private ZoneOffset offset(Matcher parts, LocalDateTime local) throws Unusable {
    if (parts.group("offset") != null) {
      return ZoneOffset.of(parts.group("offset"));
    }
    return parts.group("utc") == null ? offsetInZone(local) : ZoneOffset.UTC;
  }

  private ZoneOffset offsetInZone(LocalDateTime local) throws Unusable {
    List<ZoneOffset> offsets = zone.getRules().getValidOffsets(local);
    if (offsets.size() != 1) {
      throw new Unusable("occurs twice or never in that time zone; give its offset from UTC");
    }
    return offsets.get(0);
  }

  private static int number(Matcher parts, String name) {
    return parts.group(name) == null ? 0 : Integer.parseInt(parts.group(name));
  }
}
