package clickroll;

/** The sum of some clicks that have one key and name one owner. It is never a total. */
public final class Part {
  public String ad;
  public long windowEndMs;

  /** As its earliest click names it. */
  public Owner owner;

  /** The start and the dimensions, as members of a JSON object; see Rows.key. */
  public String key;

  /** Valid, invalid, and the configured measures, each times 10^decimals. */
  public long[] sums;

  /** Takes a record that adds something; see Events. */
  static Part of(Click click, Config config) {
    Part part = new Part();
    part.ad = click.ad;
    part.windowEndMs = click.windowEndMs();
    part.owner = Owner.of(click);
    part.key = Rows.key(click, config);

    Events.Kind kind = config.events().kindOf(click);
    part.sums = new long[2 + click.measures.length];
    part.sums[click.invalid ? 1 : 0] = kind.isClick() ? 1 : 0;
    for (int m = 0; m < click.measures.length; m++) {
      Measure measure = config.measures().get(m);
      boolean isFree = click.invalid && measure.money() == Measure.Money.YES;
      boolean isListed = !click.invalid && kind.measures().contains(m);
      part.sums[2 + m] = (isFree ? 0 : click.measures[m]) + (isListed ? measure.one() : 0);
    }
    return part;
  }

  /** A sum that would wrap stays at the top, where the store rejects it. */
  Part add(Part other) {
    for (int m = 0; m < Math.min(sums.length, other.sums.length); m++) {
      sums[m] = sums[m] + other.sums[m] < 0 ? Long.MAX_VALUE : sums[m] + other.sums[m];
    }
    if (Owner.ORDER.compare(other.owner, owner) < 0) {
      owner = other.owner;
    }
    return this;
  }
}
