package clickroll;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;

/** Which characters are the same but for their case, as PCRE2 has it. */
final class Cases {
  private static final int LAST_WITH_A_CASE = 0x1FFFF;
  private static final int DOTTED_CAPITAL_I = 0x130;
  private static final int DOTLESS_SMALL_I = 0x131;

  /** For each character that has other cases, all of them and itself. */
  private static final NavigableMap<Integer, List<Integer>> FAMILIES = families();

  private Cases() {}

  private static NavigableMap<Integer, List<Integer>> families() {
    Map<Integer, List<Integer>> byFolded = new HashMap<>();
    for (int c = 0; c <= LAST_WITH_A_CASE; c++) {
      if (fold(c) != c) {
        byFolded.computeIfAbsent(fold(c), folded -> new ArrayList<>(List.of(folded))).add(c);
      }
    }
    NavigableMap<Integer, List<Integer>> families = new TreeMap<>();
    byFolded.values().forEach(family -> family.forEach(c -> families.put(c, family)));
    return families;
  }

  /** Java takes two Turkish letters for cases of i, and PCRE2 doesn't. */
  static int fold(int c) {
    boolean isTurkish = c == DOTTED_CAPITAL_I || c == DOTLESS_SMALL_I;
    return isTurkish ? c : Character.toLowerCase(Character.toUpperCase(c));
  }

  static String fold(String text) {
    StringBuilder folded = new StringBuilder(text.length());
    text.codePoints().forEach(c -> folded.appendCodePoint(fold(c)));
    return folded.toString();
  }

  /** The characters outside a range that are cases of one in it. */
  static List<Integer> outside(int first, int last) {
    return FAMILIES.subMap(first, true, last, true).values().stream()
        .flatMap(List::stream)
        .filter(c -> c < first || c > last)
        .distinct()
        .toList();
  }
}
