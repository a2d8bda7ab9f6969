package clickroll;

/** What a click says that only the rules read. Text that is absent is empty. */
public final class Evidence {
  /** The sender's, whether or not it marked the click invalid. */
  public String reason = "";

  public String shown = "";
  public String agent = "";
  public String ip = "";
  public String viewer = "";

  /** The archive's verdict on an address that it has since shortened. */
  public String inDataCentre = "";

  /** Without `events`: each field that looks as if it gave a kind, as "name=value". */
  public String[] kindLike = {};
}
