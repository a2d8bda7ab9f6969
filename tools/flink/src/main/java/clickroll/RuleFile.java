package clickroll;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;

/** A file with one rule on each line. It may have byte order marks, and any line ends. */
final class RuleFile {
  interface Reading {
    void take(String line) throws Unusable;
  }

  private RuleFile() {}

  /** Gives each line trimmed, but for blank ones and those that start with #. */
  static void read(String key, String path, Reading reading) throws Unusable {
    int number = 0;
    for (String whole : text(key, path).lines().toList()) {
      number++;
      String line = Cell.trim(whole.startsWith("\uFEFF") ? whole.substring(1) : whole);
      try {
        if (!line.isEmpty() && !line.startsWith("#")) {
          reading.take(line);
        }
      } catch (Unusable wrong) {
        throw new Unusable(
            String.format(
                "%s: %s: line %d: %.140s %s", key, path, number, line, wrong.getMessage()));
      }
    }
  }

  /** A comment may be in any encoding, so broken UTF-8 is left for the line's reader to refuse. */
  private static String text(String key, String path) throws Unusable {
    try {
      return new String(Files.readAllBytes(Path.of(path)), StandardCharsets.UTF_8);
    } catch (NoSuchFileException missing) {
      throw new Unusable(key + " " + path + " is missing");
    } catch (IOException failure) {
      throw new Unusable(key + " " + path + " can't be read: " + failure.getMessage());
    }
  }
}
