<View>
  <Style>
    .lsf-sidepanels__wrapper { display: none }
    .lsf-sidepanels { padding: 0 !important }
    .desk { display: flex; gap: 16px; align-items: flex-start }
    .pictures { flex: 1; min-width: 0; display: flex; gap: 12px }
    .canvas { flex: 1; min-width: 0 }
    .poster:has(figure) { flex: 1; min-width: 0 }
    .poster figure { height: calc(100vh - 160px); margin: 0; background: center top / contain no-repeat }
    .side { width: 480px; flex: none; max-height: calc(100vh - 120px); overflow-y: auto; font-size: 14px }
    .side label, .side label span, .side .lsf-htx-richtext { font-size: 14px; line-height: 1.25 }
    .side label, .side label span { font-weight: 400 }
    .side label { margin-bottom: 2px }
    .side .note .lsf-htx-richtext { font-size: 13px }
    .note { font-weight: 600; color: #c2570a }
    .side .hint .lsf-htx-richtext { font-size: 12px; opacity: 0.75 }
    .desk:has(.passed:not([style*=none])) .konvajs-content { pointer-events: none }
    .desk:has(.passed:not([style*=none])) .konvajs-content canvas:not(:first-child) { opacity: 0 }
  </Style>
  <View className="desk">
    <View className="pictures">
      <View className="poster"><HyperText name="poster" value="$poster" inline="true" selectionEnabled="false"/></View>
      <View className="canvas">
        <Image name="layout" value="$picture" maxWidth="100%" maxHeight="calc(100vh - 160px)" horizontalAlignment="center" zoomControl="true"/>
      </View>
    </View>
    <View className="side">
      <View className="hint"><Text name="whose" value="$whose"/></View>
      <View className="note"><Text name="note" value="$note"/></View>
      <Choices name="verdict" toName="layout" choice="single-radio" layout="inline">
        <Choice value="Qualified" alias="qualified" hotkey="q"/>
        <Choice value="Unqualified" alias="unqualified" hotkey="w"/>
      </Choices>
      <View className="passed" visibleWhen="choice-selected" whenTagName="verdict" whenChoiceValue="qualified">
        <Text name="passed" value="A qualified layout has no faults. To name one, press W."/>
      </View>
      <Choices name="faults" toName="layout" choice="multiple" value="$criteria" visibleWhen="choice-unselected" whenTagName="verdict" whenChoiceValue="qualified"/>
      <View visibleWhen="choice-unselected" whenTagName="verdict" whenChoiceValue="qualified">
        <RectangleLabels name="where" toName="layout" canRotate="false" opacity="0.1">
          <Label value="Drag a box around the fault, if you like" alias="fault" background="#e00000" hotkey="e"/>
        </RectangleLabels>
      </View>
      <View className="hint">
        <Text name="legend" value="$legend"/>
        <Text name="submit" value="Ctrl+Enter submits. A correction needs it too. Help is under Instructions."/>
      </View>
    </View>
  </View>
</View>
