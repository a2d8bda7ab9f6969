package clickroll;

import java.io.Serializable;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;

/**
 * The file that `rules.networks` names, as ranges that are sorted and don't overlap. The families
 * are kept apart, since an IPv6 range shorter than /96, such as ::/0, holds no IPv4 address.
 */
record Networks(List<Range> ipv4, List<Range> ipv6) implements Serializable {
  private static final Comparator<Range> BY_FIRST = Comparator.comparing(Range::first);

  record Range(Address first, Address last) implements Serializable {}

  static Networks load(String path) throws Unusable {
    List<Range> ipv4 = new ArrayList<>();
    List<Range> ipv6 = new ArrayList<>();
    RuleFile.read(
        "rules.networks",
        path,
        line -> {
          Range range = readRange(Cell.trim(line.split("#", 2)[0]));
          (range.first.isIpv4() ? ipv4 : ipv6).add(range);
        });
    return new Networks(merged(ipv4), merged(ipv6));
  }

  private static Range readRange(String text) throws Unusable {
    String[] halves = text.split("/", 2);
    Address address = Address.parse(halves[0]);
    int prefixBits = Address.BITS;
    if (halves.length == 2 && halves[1].matches("\\d{1,3}")) {
      prefixBits = Integer.parseInt(halves[1]);
      prefixBits += halves[0].contains(":") ? 0 : Address.IPV4_PREFIX_BITS;
    } else if (halves.length == 2) {
      address = null;
    }
    if (address == null || prefixBits > Address.BITS) {
      throw new Unusable("is not an address, or a range such as 192.0.2.0/24");
    }
    return new Range(address.first(prefixBits), address.last(prefixBits));
  }

  private static List<Range> merged(List<Range> ranges) {
    ranges.sort(BY_FIRST);
    List<Range> merged = new ArrayList<>();
    for (Range range : ranges) {
      Range before = merged.isEmpty() ? null : merged.get(merged.size() - 1);
      if (before == null || before.last.compareTo(range.first) < 0) {
        merged.add(range);
      } else if (before.last.compareTo(range.last) < 0) {
        merged.set(merged.size() - 1, new Range(before.first, range.last));
      }
    }
    return merged;
  }

  boolean holds(Address address) {
    List<Range> ranges = address.isIpv4() ? ipv4 : ipv6;
    int found = Collections.binarySearch(ranges, new Range(address, address), BY_FIRST);
    int candidate = found >= 0 ? found : -found - 2; // the last that starts no later
    return candidate >= 0 && address.compareTo(ranges.get(candidate).last) <= 0;
  }
}
