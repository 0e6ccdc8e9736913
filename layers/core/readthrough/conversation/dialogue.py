"""One call between the simulated caller and the agent."""

import json

from pydantic_core import to_json

from readthrough.asking import Ask, Unreadable
from readthrough.conversation import caller, manners
from readthrough.conversation.breakages import IDLE_REPLY, broken
from readthrough.conversation.sandbox import Search, missed_its_mocks, run_tool
from readthrough.domain import builtins, limits
from readthrough.domain.attempts import RESPONSIVENESS, Attempt, Fault, Verdict
from readthrough.domain.chat import FunctionCall, Message, ModelError, Request
from readthrough.domain.parameters import BrokenSchema
from readthrough.domain.patterns import PatternTooSlow
from readthrough.domain.phrases import phrase
from readthrough.domain.plans import Plan
from readthrough.domain.snapshot import AssembledAgent
from readthrough.domain.transcript import Line, ToolCall


class Dialogue:
    """All of its state is in the attempt, so it can be stopped at any model call and carried on."""

    def __init__(self, plan: Plan, attempt: Attempt, ask: Ask, search: Search) -> None:
        self.plan, self.attempt, self.ask, self.search = plan, attempt, ask, search
        self.call, self.case = attempt.call, plan.cases[attempt.index]
        self.scenario = plan.filled_scenario(self.case.scenario)

    async def play(self) -> None:
        if not self.call.agent_id:
            self._open()
        try:
            while not self.call.ended_by:
                await (self._agent_acts() if self.call.agent_is_next else self._caller_speaks())
                self._check_bounds()
        except ModelError as error:
            self.call.cut_short(Fault(cause="provider", message=str(error)))
        except Unreadable as error:
            self.call.cut_short(Fault(cause="simulator", message=f"The caller: {error}"))
        except (BrokenSchema, PatternTooSlow) as error:
            self.call.cut_short(Fault(cause="mock", message=str(error)))

    def _open(self) -> None:
        self._give_call_to(self.plan.snapshot.agent_id)
        history = self.scenario.chat_history
        for line in history:
            speaker = "user" if line.role == "caller" else "agent"
            self._say(Line(speaker=speaker, text=line.text, scripted=True))
        if history:
            self.call.agent_is_next, self.call.turns = True, 1
        elif greeting := self.plan.filled_agent(self.scenario, self.call.agent_id).first_message:
            self._say(Line(speaker="agent", text=greeting))

    def _say(self, line: Line) -> None:
        self.call.transcript.append(line)
        role = "user" if line.speaker == "user" else "assistant"
        self.call.messages.append(Message(role=role, content=line.text))

    async def _caller_speaks(self) -> None:
        call, persona = self.call, self.scenario.instructions or ""
        model, now = self.plan.models["simulator"], self.plan.clock(self.scenario)
        turn = await caller.next_turn(self.ask, model, persona, now, call.transcript)
        if not turn.say:
            call.ended_by = "simulator"
            return
        self._say(Line(speaker="user", text=turn.say))
        call.turns += 1
        call.agent_is_next, call.caller_is_done, call.tool_rounds = True, turn.done, 0
        # A broken agent drives any caller to repeat itself.
        if not self.case.breakage and (fault := manners.caller_fault(call.transcript, persona)):
            call.caller_fault, call.ended_by = fault, "error"

    async def _agent_acts(self) -> None:
        """One model call of the agent's, with the tool calls that it makes."""
        message = await self._agent_reply()
        self.call.messages.append(message)
        line = self._agent_line()
        line.text = " ".join(filter(None, [line.text, message.content.strip()]))
        if not message.calls:
            self._end_turn(line)
        elif len(message.calls) > limits.CALLS_PER_ROUND:
            self._break_down(phrase("tool_loop", self.plan.language))
        else:
            self.call.tool_rounds += 1
            for call in message.calls:
                line.tool_calls.append(self._use_tool(call, offset=len(line.text)))
            for done in line.tool_calls[-len(message.calls) :]:
                self._follow(done)
            if self.call.tool_rounds > limits.TOOL_ROUNDS and not self.call.ended_by:
                self._break_down(phrase("tool_loop", self.plan.language))

    async def _agent_reply(self) -> Message:
        if self.case.breakage == "does_nothing":
            return Message(role="assistant", content=IDLE_REPLY)
        agent = self._agent()
        messages = [Message(role="system", content=agent.instructions), *self.call.messages]
        functions = list(agent.functions.values())
        request = Request(
            agent.model, messages, limits.AGENT_TOKENS, functions, temperature=agent.temperature
        )
        return (await self.ask("agent", request)).message

    def _agent(self) -> AssembledAgent:
        return broken(self.plan.filled_agent(self.scenario, self.call.agent_id), self.case.breakage)

    def _agent_line(self) -> Line:
        agent_id = self.call.agent_id if self.call.handed_off else None
        last = self.call.transcript[-1]
        if last.speaker != "agent" or last.agent_id != agent_id:
            self.call.transcript.append(Line(speaker="agent", agent_id=agent_id))
        return self.call.transcript[-1]

    def _use_tool(self, call: FunctionCall, offset: int) -> ToolCall:
        done = run_tool(call, self._agent(), self.scenario.mocks, self.search)
        done.offset = offset
        answer = {"error": done.error} if done.error else done.result
        content = answer if isinstance(answer, str) else json.dumps(answer, ensure_ascii=False)
        self.call.messages.append(Message(role="tool", content=content, call_id=call.id))
        return done

    def _follow(self, done: ToolCall) -> None:
        """What a tool call does to the course of the call."""
        if missed_its_mocks(done):
            arguments = json.dumps(done.arguments, ensure_ascii=False)[:300]
            message = f"No mock of {done.name} matches {arguments}. Add one, or one with no 'when'."
            self.call.cut_short(Fault(cause="mock", message=message))
        elif done.error or self.call.ended_by:
            return
        elif done.name == builtins.END_CALL:
            self.call.ended_by = "end_call"
        elif done.name == builtins.TRANSFER_CALL:
            self.call.ended_by = "transfer"
        elif done.name == builtins.HANDOFF and isinstance(done.arguments, dict):
            self.call.handed_off = True
            self._give_call_to(str(done.arguments["agent_id"]))

    def _give_call_to(self, agent_id: str) -> None:
        agents = self.plan.snapshot.agents
        if self.call.agent_id and agents[self.call.agent_id].model != agents[agent_id].model:
            for message in self.call.messages:
                message.opaque = {}
        self.call.agent_id = agent_id

    def _end_turn(self, line: Line) -> None:
        call, kind = self.call, self.scenario.type
        call.agent_is_next = False
        # Silence is no fault after the caller has left, or where only a tool call is asked for.
        if not (line.text or kind == "tool_call" or (call.caller_is_done and call.turns > 1)):
            self._break_down(phrase("silence", self.plan.language))
        elif call.caller_is_done or manners.both_said_goodbye(call.transcript):
            call.ended_by = "simulator"
        elif kind != "simulation" or call.turns >= self.scenario.max_turns:
            call.ended_by = "max_turns"

    def _break_down(self, reasoning: str) -> None:
        lines = [len(self.call.transcript) - 1]
        verdict = Verdict(verdict="fail", reasoning=reasoning, lines=lines)
        self.attempt.verdicts[RESPONSIVENESS], self.call.ended_by = verdict, "error"

    def _check_bounds(self) -> None:
        if self.call.ended_by:
            return
        if self.call.seconds > limits.ATTEMPT_SECONDS:
            message = f"The models took more than {limits.ATTEMPT_SECONDS} s over this call."
            self.call.cut_short(Fault(cause="provider", message=message))
        elif len(to_json(self.call.transcript)) > limits.TRANSCRIPT_BYTES:
            message = f"The transcript passed {limits.TRANSCRIPT_BYTES:,} bytes. Shorten the mocks."
            self.call.cut_short(Fault(cause="internal", message=message))
