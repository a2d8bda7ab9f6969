package clickroll;

/** A review's finding that the records with an id are invalid. */
public final class Verdict {
  public String id;
  public String reason;

  /** Rises by file, and then by line. Of the verdicts on an id, the lowest gives the reason. */
  public long rank;
}
