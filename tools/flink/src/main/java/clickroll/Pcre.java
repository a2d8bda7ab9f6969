package clickroll;

import java.io.Serializable;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.regex.PatternSyntaxException;

/**
 * Rewrites a PCRE2 pattern as a Java one that matches the same texts, in any case.
 *
 * <p>The dialects read much of the same syntax differently, so nothing is passed through unread.
 * Each piece is parsed and spelled anew, with the cases of its letters written out, and a piece
 * that isn't known here is refused.
 */
final class Pcre {
  private static final int MOST_REPEATS = 65_535;
  private static final int DEEPEST_NESTING = 250;

  private static final Pattern REPEAT =
      Pattern.compile(
          "(?<count>[*+?]|\\{(?<least>\\d{1,9})(?:,(?<most>\\d{1,9})?)?})(?<manner>[?+]?)");

  private static final Pattern SEVERAL_TIMES = Pattern.compile("\\{0*([2-9]|[1-9]\\d+)(,\\d*)?}");

  /** PCRE2 reads {,3} and { 3 } as text before its version 10.43, and as repeats since. */
  private static final Pattern DOUBTFUL_REPEAT = Pattern.compile("\\{[ \\t,]*\\d[ \\t,\\d]*}");

  private static final Pattern OPENING =
      Pattern.compile(
          "\\((?:(?![?*])|\\?(?:(?<special>[=!>]|<[=!])|(?<flag>-?i)?:|P?<\\w+>|'\\w+'))");
  private static final Pattern FLAG = Pattern.compile("\\(\\?(-?)i\\)");
  private static final Pattern ANCHOR = Pattern.compile("[$^]|\\\\[AZzBb]");
  private static final Pattern SHORTHAND = Pattern.compile("\\\\[dDhHsSvVwW]");
  private static final Pattern QUOTED = Pattern.compile("(?s)\\\\Q(?!\\\\E)(.+?)(?:\\\\E|\\z)");
  private static final Pattern HEX =
      Pattern.compile("\\\\x(?:\\{(\\p{XDigit}{1,6})}|(\\p{XDigit}{1,2}))");
  private static final Pattern NAMED_CLASS = Pattern.compile("\\[:([a-z]+):]");
  private static final Pattern LIKE_A_NAMED_CLASS = Pattern.compile("\\[([:.=]).*?\\1]");

  /** Java's own \b takes letters beyond ASCII for parts of a word. */
  private static final Map<String, String> ANCHORS =
      Map.of(
          "^", "\\A",
          "\\A", "\\A",
          "$", "\\Z",
          "\\Z", "\\Z",
          "\\z", "\\z",
          "\\b", "(?>(?<=\\w)(?!\\w)|(?<!\\w)(?=\\w))",
          "\\B", "(?>(?<=\\w)(?=\\w)|(?<!\\w)(?!\\w))");

  /**
   * Java steps over whole characters only if the pattern ends with one from beyond the first plane.
   * Otherwise it could take half of an emoji for a character. This matches the empty text.
   */
  private static final String BY_WHOLE_CHARACTERS = "(?:" + Character.toString(0x10000) + "){0}";

  /** Matches the empty text, and makes Java ask for its length, which Agents counts as a step. */
  private static final String STEP = "(?=)";

  private final String source;
  private final StringBuilder out = new StringBuilder();
  private int at;
  private boolean ignoresCase = true;
  private int depth;

  /** How many pieces so far can match the empty text in one place but not in another. */
  private int conditions;

  /** Outside any group: the plain characters just read, folded, and the longest such run. */
  private final StringBuilder run = new StringBuilder();

  private String longestRun = "";
  private boolean hasAlternatives;

  /** No text matches `pattern` unless it contains `required` once Cases has folded it. */
  record Translated(String source, Pattern pattern, String required) implements Serializable {}

  private Pcre(String source) {
    this.source = source;
  }

  static Translated translate(String source) throws Unusable {
    if (source.indexOf('\uFFFD') >= 0) {
      throw new Unusable("is not UTF-8");
    }
    Pcre pcre = new Pcre(source);
    pcre.alternatives();
    if (pcre.at < source.length()) {
      throw new Unusable("has a ) with no ( before it");
    }
    pcre.endRun();
    try {
      Pattern pattern = Pattern.compile(pcre.out + BY_WHOLE_CHARACTERS, Pattern.UNIX_LINES);
      return new Translated(source, pattern, pcre.hasAlternatives ? "" : pcre.longestRun);
    } catch (PatternSyntaxException refused) {
      throw new Unusable("is not a pattern that this job can use: " + refused.getDescription());
    }
  }

  /** Reads to the end of the group or of the pattern. */
  private void alternatives() throws Unusable {
    while (at < source.length() && !sees(")")) {
      if (skip("|")) {
        out.append('|');
        hasAlternatives |= depth == 0;
      } else {
        piece();
      }
    }
  }

  private void piece() throws Unusable {
    Matcher found;
    if (sees(REPEAT) || sees(DOUBTFUL_REPEAT)) {
      throw refusal("a repeat that follows nothing to repeat, or that PCRE2's versions differ on");
    } else if ((found = take(FLAG)) != null) {
      ignoresCase = found.group(1).isEmpty();
    } else if ((found = take(ANCHOR)) != null) {
      out.append(ANCHORS.get(found.group()));
      conditions++;
    } else if ((found = take(QUOTED)) != null) {
      int[] characters = found.group(1).codePoints().toArray();
      for (int i = 0; i < characters.length; i++) {
        literal(characters[i], i + 1 == characters.length);
      }
    } else if (sees("(")) {
      group();
    } else if (sees("[") || sees(".") || sees(SHORTHAND)) {
      endRun();
      int begin = out.length();
      set();
      repeat(begin);
    } else {
      literal(character(), true);
    }
  }

  private void literal(int c, boolean mayRepeat) throws Unusable {
    int begin = out.length();
    out.append('[').append(range(c, c)).append(']');
    if (mayRepeat && repeat(begin)) {
      endRun();
    } else if (depth == 0) {
      run.appendCodePoint(Cases.fold(c));
    }
  }

  private void endRun() {
    if (run.length() > longestRun.length()) {
      longestRun = run.toString();
    }
    run.setLength(0);
  }

  /** Repeats the output from `begin` on, if the pattern says so next. Returns whether it does. */
  private boolean repeat(int begin) throws Unusable {
    Matcher found = take(REPEAT);
    if (found == null) {
      return false;
    }
    for (String bound : List.of("least", "most")) {
      if (found.group(bound) != null && Integer.parseInt(found.group(bound)) > MOST_REPEATS) {
        throw new Unusable("has a repeat of over " + MOST_REPEATS);
      }
    }
    if ("+".equals(found.group("manner"))) { // Java would make each turn atomic, not the whole
      out.insert(begin, "(?>").append(found.group("count")).append(')');
      conditions++;
    } else {
      out.append(found.group());
    }
    return true;
  }

  /** Nothing refers back to a group, so none captures. */
  private void group() throws Unusable {
    Matcher opening = match(OPENING);
    if (opening == null || depth == DEEPEST_NESTING) {
      throw refusal("a kind of group or option that this job can't match as PCRE2 does");
    }
    at = opening.end();
    String kind = opening.group("special") == null ? ":" : opening.group("special");
    boolean ignoredCase = ignoresCase;
    if (opening.group("flag") != null) {
      ignoresCase = "i".equals(opening.group("flag"));
    }
    endRun();
    int begin = out.length();
    out.append("(?").append(kind).append(STEP).append("(?:");
    int conditionsBefore = conditions;
    depth++;
    alternatives();
    depth--;
    if (!skip(")")) {
      throw new Unusable("has a ( with no ) after it");
    }
    out.append("))");
    ignoresCase = ignoredCase;
    conditions += ":".equals(kind) ? 0 : 1;
    // Java leaves a loop at its first empty turn, so it would find no (^|a){2} in "a".
    if (conditions > conditionsBefore && sees(SEVERAL_TIMES)) {
      throw refusal("a count on a group with an assertion or an atomic part; write the group out");
    }
    if (":".equals(kind) || ">".equals(kind)) {
      repeat(begin);
    }
  }

  /** A dot, a shorthand such as \d, or a class in brackets. */
  private void set() throws Unusable {
    if (!sees("[")) {
      out.append(skip(".") ? "." : take(SHORTHAND).group());
      return;
    }
    if (sees(LIKE_A_NAMED_CLASS)) {
      throw refusal("a named class outside a class; write it as in [[:digit:]]");
    }
    at++;
    out.append(skip("^") ? "[^" : "[");
    do { // a ] that comes first is a member
      member();
    } while (!skip("]"));
    out.append(']');
  }

  private void member() throws Unusable {
    if (sees(SHORTHAND) || sees(LIKE_A_NAMED_CLASS)) {
      out.append(sees(SHORTHAND) ? take(SHORTHAND).group() : namedClass());
      if (seesRangeMark()) {
        throw refusal("a range that starts at a class");
      }
      return;
    }
    int first = character();
    int last = first;
    if (seesRangeMark()) {
      at++;
      last = sees(LIKE_A_NAMED_CLASS) ? -1 : character();
    }
    if (last < first) {
      throw new Unusable("has a range that is out of order, or that ends at a class");
    }
    out.append(range(first, last));
  }

  private boolean seesRangeMark() {
    return sees("-") && !sees("-]");
  }

  /** All of these are within ASCII, in both dialects. */
  private String namedClass() throws Unusable {
    Matcher named = match(NAMED_CLASS);
    String java =
        switch (named == null ? "" : named.group(1)) {
          case "alnum" -> "\\p{Alnum}";
          case "alpha" -> "\\p{Alpha}";
          case "ascii" -> "\\p{ASCII}";
          case "blank" -> "\\p{Blank}";
          case "cntrl" -> "\\p{Cntrl}";
          case "digit" -> "\\d";
          case "graph" -> "\\p{Graph}";
          case "lower" -> ignoresCase ? "\\p{Alpha}" : "\\p{Lower}";
          case "print" -> "\\p{Print}";
          case "punct" -> "\\p{Punct}";
          case "space" -> "\\s";
          case "upper" -> ignoresCase ? "\\p{Alpha}" : "\\p{Upper}";
          case "word" -> "\\w";
          case "xdigit" -> "\\p{XDigit}";
          default -> throw refusal("a named class that this job can't match as PCRE2 does");
        };
    at = named.end();
    return java;
  }

  /** One character, as itself or escaped. */
  private int character() throws Unusable {
    Matcher hex = take(HEX);
    if (hex != null) {
      int c = Integer.parseInt(hex.group(hex.group(1) == null ? 2 : 1), 16);
      if (!Character.isValidCodePoint(c) || Character.getType(c) == Character.SURROGATE) {
        throw new Unusable("has " + hex.group() + ", which is not a character");
      }
      return c;
    }
    int begin = sees("\\") ? at + 1 : at;
    if (begin == source.length()) {
      throw new Unusable("ends inside a class, or with a \\");
    }
    int c = source.codePointAt(begin);
    if (begin > at && c < 128 && Character.isLetterOrDigit(c)) {
      int control = "aefnrt".indexOf(c);
      if (control < 0) {
        throw refusal("an escape that this job can't match as PCRE2 does");
      }
      c = "\007\033\f\n\r\t".charAt(control);
    }
    at = begin + Character.charCount(c);
    return c;
  }

  /** As the members of a Java class. */
  private String range(int first, int last) {
    StringBuilder members = new StringBuilder(escaped(first));
    if (last > first) {
      members.append('-').append(escaped(last));
    }
    if (ignoresCase) {
      Cases.outside(first, last).forEach(c -> members.append(escaped(c)));
    }
    return members.toString();
  }

  private static String escaped(int c) {
    return "\\x{" + Integer.toHexString(c) + "}";
  }

  private Unusable refusal(String what) {
    return new Unusable(String.format("has, at \"%.12s\", %s", source.substring(at), what));
  }

  private boolean sees(String text) {
    return source.startsWith(text, at);
  }

  private boolean sees(Pattern syntax) {
    return match(syntax) != null;
  }

  private boolean skip(String text) {
    boolean isThere = sees(text);
    at += isThere ? text.length() : 0;
    return isThere;
  }

  /** Null if the pattern doesn't go on with that syntax. */
  private Matcher match(Pattern syntax) {
    Matcher matcher = syntax.matcher(source).region(at, source.length());
    return matcher.lookingAt() ? matcher : null;
  }

  private Matcher take(Pattern syntax) {
    Matcher matcher = match(syntax);
    at = matcher == null ? at : matcher.end();
    return matcher;
  }
}
