package clickroll;

import java.util.Comparator;

/** An ad's account and campaign, and the time of the click that named them. */
public final class Owner {
  /** The first is the ad's, as in ingest/clicks/rollup/owners.c. */
  static final Comparator<Owner> ORDER =
      Comparator.comparing(Owner::isNone)
          .thenComparingLong(owner -> owner.seconds)
          .thenComparingInt(owner -> owner.nanos)
          .thenComparing(owner -> owner.account, Click.TEXT_ORDER)
          .thenComparing(owner -> owner.campaign, Click.TEXT_ORDER);

  public String account = "";
  public String campaign = "";
  public long seconds;
  public int nanos;

  /** The store fixes an owner at an ad's first row, and rejects rows that name another. */
  public boolean fixed;

  static Owner of(Click click) {
    Owner owner = new Owner();
    owner.account = click.account;
    owner.campaign = click.campaign;
    owner.seconds = click.seconds;
    owner.nanos = click.nanos;
    return owner;
  }

  private boolean isNone() {
    return account.isEmpty() && campaign.isEmpty();
  }

  boolean contradicts(Owner other) {
    return differs(account, other.account) || differs(campaign, other.campaign);
  }

  private static boolean differs(String named, String known) {
    return !named.isEmpty() && !named.equals(known);
  }
}
