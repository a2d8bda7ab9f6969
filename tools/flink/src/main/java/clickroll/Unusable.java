package clickroll;

/** A flag, a config, a topic or a click that can't be used. The message says why, to the user. */
final class Unusable extends Exception {
  private static final long serialVersionUID = 1;

  Unusable(String message) {
    super(message, null, false, false);
  }
}
