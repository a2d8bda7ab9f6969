package clickroll;

import com.fasterxml.jackson.core.JsonToken;
import java.nio.charset.StandardCharsets;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.Base64;
import java.util.List;
import org.apache.flink.api.common.functions.OpenContext;
import org.apache.flink.api.common.functions.RichMapFunction;

/**
 * Applies the rules that need no other click, and names the viewer for the rate rule. The rules'
 * files are read when the job is submitted and travel with it, so every subtask has the same.
 */
final class Judge extends RichMapFunction<Click, Click> {
  private static final long serialVersionUID = 1;

  private final Config config;
  private final boolean isLive;

  /** Each is null if its rule is off. */
  private final List<Pcre.Translated> patterns;

  private final Networks networks;

  private transient Agents agents;
  private transient Doubts doubts;
  private transient MessageDigest digest;

  Judge(Config config, boolean isLive) throws Unusable {
    this.config = config;
    this.isLive = isLive;
    Rules rules = config.rules();
    patterns = rules.agents() == null ? null : Agents.load(rules.agents());
    networks = rules.networks() == null ? null : Networks.load(rules.networks());
  }

  @Override
  public void open(OpenContext context) throws NoSuchAlgorithmException {
    agents = patterns == null ? null : new Agents(patterns);
    doubts = new Doubts(getRuntimeContext(), isLive);
    digest = MessageDigest.getInstance("SHA-256");
  }

  @Override
  public Click map(Click click) {
    Evidence evidence = click.evidence;
    doubts.noteKindLike(evidence.kindLike);
    if (click.invalid) {
      click.reason = Cell.isReason(evidence.reason) ? evidence.reason : "sender";
    } else if (isTooFast(click)) {
      click.condemn("too_fast");
    } else if (isBot(evidence.agent)) {
      click.condemn("bot");
    } else if (isInDataCentre(evidence)) {
      click.condemn("data_centre");
    }
    if (config.rules().perMinute() != null && config.events().kindOf(click).isClick()) {
      click.viewerMinute = viewerMinute(click);
    }
    click.evidence = null;
    return click;
  }

  private boolean isTooFast(Click click) {
    if (config.rules().minDelayMs() == null || click.evidence.shown.isEmpty()) {
      return false;
    }
    try {
      long shownMs = config.times().parseInClick(click.evidence.shown).toEpochMilli();
      return click.seconds * 1000 + click.nanos / 1_000_000 - shownMs < config.rules().minDelayMs();
    } catch (Unusable unreadable) {
      doubts.note(Doubts.Kind.UNREADABLE_SHOWN, click.evidence.shown);
      return false;
    }
  }

  private boolean isBot(String agent) {
    if (agents == null || agent.isEmpty()) {
      return false;
    }
    Agents.Answer answer = agents.judge(agent);
    if (answer.givenUp() != null) {
      doubts.note(Doubts.Kind.MATCH_GIVEN_UP, answer.givenUp());
    }
    return answer.isBot();
  }

  private boolean isInDataCentre(Evidence evidence) {
    if (networks == null) {
      return false;
    }
    Boolean stated = new Cell(JsonToken.VALUE_STRING, evidence.inDataCentre).truth();
    if (stated != null) {
      return stated;
    }
    Address address = Address.parse(evidence.ip);
    return address != null && networks.holds(address);
  }

  /** A hash, so that a key in the state is small and is no one's address. */
  private String viewerMinute(Click click) {
    Evidence evidence = click.evidence;
    if (evidence.viewer.isEmpty() && evidence.ip.isEmpty()) {
      return "";
    }
    String viewer =
        evidence.viewer.isEmpty()
            ? place(evidence.ip) + " " + evidence.agent
            : "viewer " + evidence.viewer;
    byte[] text = (click.seconds / 60 + " " + viewer).getBytes(StandardCharsets.UTF_8);
    return Base64.getEncoder().encodeToString(digest.digest(text)).substring(0, 24);
  }

  /** The same for all the spellings of an address. */
  private static String place(String ip) {
    Address address = Address.parse(ip);
    return address == null
        ? "text " + ip.length() + " " + ip
        : "address " + address.high() + " " + address.low();
  }
}
