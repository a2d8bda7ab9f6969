package clickroll;

import java.io.Serializable;
import java.util.Arrays;

/**
 * An IP address as 128 bits, in which IPv4 is IPv4-mapped IPv6. It is read as inet_pton reads it:
 * InetAddress would take other spellings too, and would look names up.
 */
record Address(long high, long low) implements Comparable<Address>, Serializable {
  static final int BITS = 128;
  static final int IPV4_PREFIX_BITS = 96;
  private static final long IPV4_PREFIX = 0xFFFFL << 32;
  private static final int GROUPS = 8;
  private static final long WRONG = -1;

  /** Null if the text isn't an address. */
  static Address parse(String text) {
    if (text.indexOf(':') >= 0) {
      return parseIpv6(text);
    }
    long bits = parseIpv4(text);
    return bits == WRONG ? null : new Address(0, IPV4_PREFIX | bits);
  }

  private static long parseIpv4(String text) {
    String[] parts = text.split("\\.", -1);
    if (parts.length != 4) {
      return WRONG;
    }
    long bits = 0;
    for (String part : parts) {
      long value = number(part, 10, 3);
      if (value == WRONG || value > 255 || part.length() > 1 && part.charAt(0) == '0') {
        return WRONG;
      }
      bits = bits << 8 | value;
    }
    return bits;
  }

  private static Address parseIpv6(String text) {
    int gap = text.indexOf("::");
    long[] head = groups(gap < 0 ? "" : text.substring(0, gap), false);
    long[] tail = groups(gap < 0 ? text : text.substring(gap + 2), true);
    int count = head.length + tail.length;
    if (gap < 0 ? count != GROUPS : count >= GROUPS) {
      return null;
    }
    long[] all = Arrays.copyOf(head, GROUPS);
    System.arraycopy(tail, 0, all, GROUPS - tail.length, tail.length);
    long[] halves = new long[2];
    for (int g = 0; g < GROUPS; g++) {
      if (all[g] == WRONG) {
        return null;
      }
      halves[g / 4] = halves[g / 4] << 16 | all[g];
    }
    return new Address(halves[0], halves[1]);
  }

  /** The groups on one side of "::". An IPv4 address may stand for the last two of all. */
  private static long[] groups(String text, boolean isLast) {
    String[] parts = text.isEmpty() ? new String[0] : text.split(":", -1);
    long[] groups = new long[parts.length];
    Arrays.setAll(groups, g -> number(parts[g], 16, 4));
    long ipv4 = isLast && parts.length > 0 ? parseIpv4(parts[parts.length - 1]) : WRONG;
    if (ipv4 != WRONG) {
      groups = Arrays.copyOf(groups, parts.length + 1);
      groups[parts.length - 1] = ipv4 >> 16;
      groups[parts.length] = ipv4 & 0xFFFF;
    }
    return groups;
  }

  private static long number(String digits, int radix, int mostDigits) {
    if (digits.isEmpty() || digits.length() > mostDigits) {
      return WRONG;
    }
    long value = 0;
    for (char c : digits.toCharArray()) {
      int digit = c < 128 ? Character.digit(c, radix) : -1;
      if (digit < 0) {
        return WRONG;
      }
      value = value * radix + digit;
    }
    return value;
  }

  boolean isIpv4() {
    return high == 0 && low >>> 32 == IPV4_PREFIX >>> 32;
  }

  /** The first address that shares this one's prefix. */
  Address first(int prefixBits) {
    return new Address(high & ~hostBits(prefixBits), low & ~hostBits(prefixBits - 64));
  }

  Address last(int prefixBits) {
    return new Address(high | hostBits(prefixBits), low | hostBits(prefixBits - 64));
  }

  private static long hostBits(int prefixBits) {
    return prefixBits >= 64 ? 0 : -1L >>> Math.max(prefixBits, 0);
  }

  @Override
  public int compareTo(Address other) {
    int order = Long.compareUnsigned(high, other.high);
    return order != 0 ? order : Long.compareUnsigned(low, other.low);
  }
}
