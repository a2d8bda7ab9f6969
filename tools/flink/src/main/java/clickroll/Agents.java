package clickroll;

import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Searches agents for the patterns of `rules.agents`, and remembers the answers. One thread. */
final class Agents {
  private static final int SEARCHED_BYTES = 2048;
  private static final int MOST_STEPS = 5_000_000;
  private static final int MOST_REMEMBERED_BYTES = 16 << 20;
  private static final int BYTES_AROUND_AN_AGENT = 100;

  /** `givenUp` is a pattern that took too many steps on an agent that no other matches, or null. */
  record Answer(boolean isBot, String givenUp) {}

  private final List<Pcre.Translated> patterns;
  private final Map<String, Answer> answers = new HashMap<>();
  private int rememberedBytes;

  Agents(List<Pcre.Translated> patterns) {
    this.patterns = patterns;
  }

  static List<Pcre.Translated> load(String path) throws Unusable {
    List<Pcre.Translated> patterns = new ArrayList<>();
    RuleFile.read("rules.agents", path, line -> patterns.add(Pcre.translate(line)));
    return patterns;
  }

  Answer judge(String agent) {
    String searched = beginning(agent);
    Answer answer = answers.get(searched);
    if (answer == null) {
      if (rememberedBytes > MOST_REMEMBERED_BYTES) {
        answers.clear();
        rememberedBytes = 0;
      }
      answer = search(searched);
      answers.put(searched, answer);
      rememberedBytes += searched.length() + BYTES_AROUND_AN_AGENT;
    }
    return answer;
  }

  /** A character that the limit would cut is left out. */
  private static String beginning(String agent) {
    if (agent.length() <= SEARCHED_BYTES / 3) {
      return agent;
    }
    byte[] bytes = agent.getBytes(StandardCharsets.UTF_8);
    int end = Math.min(bytes.length, SEARCHED_BYTES);
    while (end < bytes.length && (bytes[end] & 0xC0) == 0x80) {
      end--;
    }
    return new String(bytes, 0, end, StandardCharsets.UTF_8);
  }

  /** Most patterns are ruled out by their required text, which is far quicker than a match. */
  private Answer search(String agent) {
    String folded = Cases.fold(agent);
    String givenUp = null;
    for (Pcre.Translated one : patterns) {
      try {
        if (folded.contains(one.required())
            && one.pattern().matcher(new Metered(agent)).useTransparentBounds(true).find()) {
          return new Answer(true, null);
        }
      } catch (TooManySteps | StackOverflowError tooHard) {
        givenUp = one.source();
      }
    }
    return new Answer(false, givenUp);
  }

  private static final class TooManySteps extends RuntimeException {
    private static final long serialVersionUID = 1;

    TooManySteps() {
      super(null, null, false, false);
    }
  }

  /**
   * Java's matcher has no limit of its own, so the text counts what it is asked. With transparent
   * bounds, the matcher asks for the length in each group, even where it reads no character.
   */
  private static final class Metered implements CharSequence {
    private final String text;
    private int steps;

    Metered(String text) {
      this.text = text;
    }

    private void step() {
      if (++steps > MOST_STEPS) {
        throw new TooManySteps();
      }
    }

    @Override
    public char charAt(int index) {
      step();
      return text.charAt(index);
    }

    @Override
    public int length() {
      step();
      return text.length();
    }

    @Override
    public CharSequence subSequence(int begin, int end) {
      return text.subSequence(begin, end);
    }

    @Override
    public String toString() {
      return text;
    }
  }
}
