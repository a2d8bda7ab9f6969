package clickroll;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.Serializable;
import java.math.BigDecimal;

/** A configured measure. Its values and sums are held as whole numbers, times 10^decimals. */
record Measure(String name, int decimals, Money money) implements Serializable {
  private static final int MOST_DECIMALS = 6;

  /** The config's key `money`. Invalid clicks add to the measure unless it is YES. */
  enum Money {
    YES,
    NO,
    UNSTATED
  }

  /** From a name, or an object such as {"name":"cost","decimals":6,"money":true}. */
  static Measure of(JsonNode column) throws Unusable {
    String name = Config.columnName("measures", column, "decimals", "money");
    JsonNode decimals = column.path("decimals");
    boolean isInRange =
        decimals.isInt() && decimals.intValue() >= 0 && decimals.intValue() <= MOST_DECIMALS;
    if (column.hasNonNull("decimals") && !isInRange) {
      throw new Unusable(
          "measures: " + name + ": decimals must be a whole number from 0 to 6, not " + decimals);
    }
    JsonNode money = column.path("money");
    if (column.hasNonNull("money") && !money.isBoolean()) {
      throw new Unusable("measures: " + name + ": money must be true or false, not " + money);
    }
    Money stated = money.booleanValue() ? Money.YES : Money.NO;
    return new Measure(name, decimals.intValue(), money.isBoolean() ? stated : Money.UNSTATED);
  }

  long read(Cell cell) throws Unusable {
    return decimals == 0 ? cell.asCount() : cell.asAmount(decimals);
  }

  /** The number 1, as it is held. */
  long one() {
    return Math.round(Math.pow(10, decimals));
  }

  /** A plain decimal number, with no exponent and no trailing zeros. */
  String write(long scaled) {
    return decimals == 0
        ? Long.toString(scaled)
        : BigDecimal.valueOf(scaled, decimals).stripTrailingZeros().toPlainString();
  }
}
